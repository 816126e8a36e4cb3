"""What each of the detector's constants is worth: the figure that suffers most when it is changed."""

from functools import cache, partial
from pathlib import Path

from . import battery
from .battery import Figures
from .runner import Runner
from .section import Section
from .varying import changed, present_values

HEADER = ("constant", "value", "halved, or off", "doubled")
# Zero switches these off, which says more than halving them.
SWITCHES = {
    "HALF_LIFE",
    "HEADROOM",
    "JUMP_SHARE",
    "LAGS",
    "LEAST_SEVERITY",
    "LEAST_SWAY",
    "SHORT_RECORD",
    "UNSEEN_GAIN",
    "WANDER_GAIN",
    "WORTH_FOLLOWING",
}


def measure(data: Path, runner: Runner) -> Section:
    rows = runner.run({name: partial(_row, data, name) for name in present_values()})
    return Section({"": [HEADER, *rows.values()]})


def worst(usual: Figures, varied: Figures) -> str:
    """The figure that has worsened by the most notable steps, if any has by one."""
    steps = {
        name: (varied[name].value - value) / step
        for name, (value, step) in usual.items()
        if varied[name].value != value
    }
    name = max(steps, key=steps.__getitem__, default=None)
    if name is None or steps[name] < 1:
        return "nothing notable" if steps else "no change"
    return f"{name} {usual[name].value:.3g} → {varied[name].value:.3g}"


def _row(data: Path, name: str) -> list[str]:
    value = present_values()[name]
    half = value // 2 if isinstance(value, int) else value / 2
    less = f"off: {_effect(data, name, 0 * value)}" if name in SWITCHES else _effect(data, name, half)
    return [name, f"{value:.10g}", less, _effect(data, name, 2 * value)]


def _effect(data: Path, name: str, value: float) -> str:
    usual = _usual(data)
    try:
        with changed(name, value):
            return worst(usual, battery.run(data))
    except (ArithmeticError, LookupError, ValueError) as error:  # the value is out of the constant's range
        return f"fails: {type(error).__name__}"


@cache
def _usual(data: Path) -> Figures:
    return battery.run(data)
