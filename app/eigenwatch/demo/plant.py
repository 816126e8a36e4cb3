"""A simulated jacketed reactor: a stirred tank that runs one exothermic reaction.

One loop holds the level with the outlet valve, and another holds the temperature with the coolant
valve. The feed and the cooling water wander, which is what ties the tags together. The unit can change
grade, stop and start, and feel the seasons.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# tag: (unit, standard deviation of the transmitter's noise)
_TRANSMITTERS = {
    "FI-101": ("L/min", 0.4),  # feed flow
    "TI-102": ("°C", 0.12),  # feed temperature
    "AI-103": ("mol/L", 0.004),  # reactant in the feed
    "LI-104": ("%", 0.08),  # level
    "LV-104": ("%", 0.15),  # outlet valve
    "FI-105": ("L/min", 0.4),  # product flow
    "TI-106": ("°C", 0.04),  # reactor temperature
    "TV-106": ("%", 0.3),  # coolant valve
    "FI-107": ("L/min", 0.6),  # coolant flow
    "TI-108": ("°C", 0.1),  # coolant supply temperature
    "TI-109": ("°C", 0.1),  # jacket temperature
    "AI-110": ("mol/L", 0.001),  # reactant left in the product
    "PI-111": ("kPa", 0.2),  # head-space pressure
}
TAGS = {tag: unit for tag, (unit, _) in _TRANSMITTERS.items()}


@dataclass(frozen=True)
class Fault:
    """What goes wrong, the tags that a monitor should blame, and the change to the physics."""

    description: str
    culprits: tuple[str, ...]
    pressure_bias: float = 0.0  # kPa
    leak: float = 0.0  # L/s
    heat_transfer: float = 1.0  # this and the rest are shares of the healthy value
    catalyst_activity: float = 1.0
    outlet_capacity: float = 1.0


FAULTS = {
    "sensor_bias": Fault("The pressure transmitter reads 15 kPa high", ("PI-111",), pressure_bias=15.0),
    "fouling": Fault(
        "Scale on the jacket wall cuts heat transfer, so the loop calls for more coolant",
        ("TI-109", "TV-106", "FI-107"),
        heat_transfer=0.8,
    ),
    "catalyst_poisoning": Fault(
        "The catalyst loses activity, so more reactant leaves unconverted",
        ("AI-110",),
        catalyst_activity=0.85,
    ),
    "blocked_outlet": Fault(
        "The outlet line is partly blocked, so its valve opens further for the same flow",
        ("LV-104",),
        outlet_capacity=0.8,
    ),
    "leak": Fault("The tank leaks, so less product leaves than feed enters", ("FI-105", "LV-104"), leak=0.3),
}
_HEALTHY = Fault("Normal operation", ())


def _together(faults: list[Fault]) -> Fault:
    """No two faults change the same part of the physics."""
    changes = {
        name: value
        for fault in faults
        for name, value in vars(fault).items()
        if value != getattr(_HEALTHY, name)
    }
    return replace(_HEALTHY, **changes)


class Setpoints(NamedTuple):
    feed_rate: float  # a share of the design rate
    level: float  # %
    temperature: float  # °C

    def towards(self, target: "Setpoints", share: float) -> "Setpoints":
        """That `share` of the way to the `target`."""
        return Setpoints(*(own + share * (aim - own) for own, aim in zip(self, target, strict=True)))


GRADES = {"A": Setpoints(1.0, 50.0, 80.0), "B": Setpoints(0.8, 60.0, 84.0), "C": Setpoints(1.15, 45.0, 83.0)}
STOPPED = Setpoints(0.0, 50.0, 30.0)


class Season(NamedTuple):
    """The cooling water warms by swing × sin(2π t / year), and the feed by half of that."""

    year: float  # s
    swing: float = 5.0  # K


# Flows are in L/s. Heat is in L·K, since every liquid here has the heat capacity of water.
_LITRES_PER_PERCENT = 0.8
_HEEL = 5.0  # %: what is left in a tank that has leaked empty
_JACKET_VOLUME = 8.0
_WALL_CONDUCTANCE = 1.6  # L/s
_REACTION_HEAT = 40.0  # K per mol/L converted
_DESIGN = GRADES["A"]
_WARM_UP_ROWS = 300  # many times the slowest time constant


@dataclass
class _Disturbance:
    """A quantity that wanders about its mean: a first-order autoregression."""

    mean: float
    spread: float
    offset: float = 0.0

    def step(self, shock: float) -> float:
        self.offset = 0.8 * self.offset + 0.6 * shock  # 0.8² + 0.6² = 1 keeps the variance at one
        return self.mean + self.spread * self.offset


@dataclass
class _Loop:
    """A PI controller that opens its valve (0 to 100%) as the measurement rises."""

    gain: float
    reset_time: float
    bias: float = 50.0

    def step(self, measurement: float, setpoint: float) -> float:
        push = self.gain * (measurement - setpoint)
        self.bias = min(100.0, max(0.0, self.bias + push / self.reset_time))
        return min(100.0, max(0.0, self.bias + push))


class Reactor:
    """The plant, already at steady operation on grade A. The same seed gives the same history."""

    def __init__(self, seed: int = 0, season: Season | None = None) -> None:
        self._random = np.random.default_rng(seed)
        self._disturbances = (
            _Disturbance(mean=2.0, spread=0.04),  # feed flow
            _Disturbance(mean=40.0, spread=0.8),  # feed temperature
            _Disturbance(mean=2.0, spread=0.025),  # feed concentration
            _Disturbance(mean=20.0, spread=0.6),  # coolant supply temperature
        )
        self._level_loop = _Loop(gain=5.0, reset_time=20.0)
        self._temperature_loop = _Loop(gain=6.0, reset_time=20.0)
        self._level = _DESIGN.level
        self._temperature = _DESIGN.temperature
        self._jacket = 50.0
        self._reactant = 0.4
        self._setpoints = self._target = _DESIGN
        self._ramp_left = 0  # s
        self._season, self._clock = season, -_WARM_UP_ROWS
        self._weather, self._warming, self._warming_left = 0.0, 0.0, 0  # K, K/s, s
        self.run(_WARM_UP_ROWS)

    def ramp(self, target: Setpoints, seconds: int = 120) -> None:
        """Have the set-points move evenly to `target`, such as a grade or `STOPPED`, as it runs on."""
        self._target, self._ramp_left = target, max(seconds, 1)

    def warm(self, kelvin: float, seconds: int) -> None:
        """Have the weather warm the cooling water evenly by this much, on top of the season; or cool it."""
        self._warming, self._warming_left = kelvin / seconds, seconds

    def run(self, rows: int, *faults: str | None) -> NDArray[np.float64]:
        """Go on for `rows` seconds, under those of `FAULTS` that are named. Returns (rows, len(TAGS))."""
        condition = _together([FAULTS[name] for name in faults if name])
        # One draw, filled row by row, makes the history the same however it is cut into runs.
        draws = self._random.standard_normal((rows, len(TAGS) + len(self._disturbances)))
        noise = draws[:, : len(TAGS)] * [spread for _, spread in _TRANSMITTERS.values()]
        shocks = draws[:, len(TAGS) :]
        loop_noise = noise[:, [list(TAGS).index("LI-104"), list(TAGS).index("TI-106")]]
        true_values = [
            self._step(condition, shock, *errors)
            for shock, errors in zip(shocks.tolist(), loop_noise.tolist(), strict=True)
        ]
        readings: NDArray[np.float64] = np.reshape(true_values, noise.shape) + noise
        return readings

    def _step(
        self, fault: Fault, shocks: list[float], level_error: float, temperature_error: float
    ) -> tuple[float, ...]:
        """Return the tags' present values and advance the balances by one second (Euler's method)."""
        level, temperature = self._level, self._temperature
        jacket, reactant = self._jacket, self._reactant
        feed, feed_temperature, feed_reactant, supply = map(_Disturbance.step, self._disturbances, shocks)
        if self._ramp_left:
            self._setpoints = self._setpoints.towards(self._target, 1 / self._ramp_left)
            self._ramp_left -= 1
        feed *= self._setpoints.feed_rate
        if self._warming_left:
            self._weather += self._warming
            self._warming_left -= 1
        warmth = self._weather
        if self._season:
            warmth += self._season.swing * math.sin(math.tau * self._clock / self._season.year)
        supply, feed_temperature = supply + warmth, feed_temperature + warmth / 2
        self._clock += 1

        outlet_valve = self._level_loop.step(level + level_error, self._setpoints.level)
        coolant_valve = self._temperature_loop.step(
            temperature + temperature_error, self._setpoints.temperature
        )
        product = 0.04 * outlet_valve * fault.outlet_capacity * math.sqrt(level / _DESIGN.level)
        coolant = 0.032 * coolant_valve

        volume = level * _LITRES_PER_PERCENT
        dilution = feed / volume
        reaction = fault.catalyst_activity * _rate_constant(temperature) * reactant
        cooling = fault.heat_transfer * _WALL_CONDUCTANCE * (temperature - jacket)

        self._level = max(_HEEL, level + (feed - product - fault.leak) / _LITRES_PER_PERCENT)
        self._reactant += dilution * (feed_reactant - reactant) - reaction
        self._temperature += (
            dilution * (feed_temperature - temperature) + _REACTION_HEAT * reaction - cooling / volume
        )
        self._jacket += (coolant * (supply - jacket) + cooling) / _JACKET_VOLUME

        return (
            60 * feed,
            feed_temperature,
            feed_reactant,
            level,
            outlet_valve,
            60 * product,
            temperature,
            coolant_valve,
            60 * coolant,
            supply,
            jacket,
            reactant,
            _pressure(level, temperature) + fault.pressure_bias,
        )


def _rate_constant(temperature: float) -> float:
    """Arrhenius' law, in 1/s."""
    return 0.2 * math.exp(4000 * (1 / (_DESIGN.temperature + 273.15) - 1 / (temperature + 273.15)))


def _pressure(level: float, temperature: float) -> float:
    """Trapped gas, squeezed as the level rises, plus the liquid's vapour; in kPa."""
    return 10_000 / (150 - level) + 47 * math.exp(0.04 * (temperature - _DESIGN.temperature))
