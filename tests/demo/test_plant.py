import numpy as np
import pytest

from eigenwatch.demo.plant import FAULTS, GRADES, STOPPED, TAGS, Reactor, Season


def column(tag):
    return list(TAGS).index(tag)


@pytest.fixture(scope="module")
def normal():
    return Reactor(seed=1).run(10_000)


def test_a_seed_fixes_the_history_however_it_is_cut():
    reactor = Reactor(seed=3)
    pieces = np.vstack([reactor.run(rows) for rows in (1, 0, 60, 39)])

    assert pieces.shape == (100, len(TAGS))
    np.testing.assert_array_equal(pieces, Reactor(seed=3).run(100))
    assert not np.array_equal(pieces, Reactor(seed=4).run(100))


def test_the_first_row_is_as_normal_as_any_other(normal):
    first_rows = np.vstack([Reactor(seed).run(1) for seed in range(100)])
    scaled = (first_rows - normal.mean(axis=0)) / normal.std(axis=0)

    np.testing.assert_allclose(scaled.mean(axis=0), 0, atol=0.35)
    np.testing.assert_allclose(scaled.std(axis=0), 1, atol=0.25)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_moves_its_culprits_most_while_the_loops_hold_their_setpoints(fault, normal):
    settled = Reactor().run(1000, fault)[300:].mean(axis=0)
    shift = np.abs(settled - normal.mean(axis=0)) / normal.std(axis=0)

    assert list(TAGS)[shift.argmax()] in FAULTS[fault].culprits
    assert all(shift[column(tag)] > 3 for tag in FAULTS[fault].culprits)
    assert settled[[column("LI-104"), column("TI-106")]] == pytest.approx([50, 80], abs=0.1)


def test_a_sensor_bias_touches_one_tag_and_ends_at_once():
    reactor = Reactor()
    difference = np.vstack([reactor.run(50, "sensor_bias"), reactor.run(50)]) - Reactor().run(100)

    expected = np.zeros_like(difference)
    expected[:50, column("PI-111")] = 15
    np.testing.assert_allclose(difference, expected, atol=1e-9)


@pytest.mark.parametrize("grade", GRADES)
def test_each_grade_is_reached_from_a_stop_and_keeps_its_balances(grade):
    reactor, target = Reactor(), GRADES[grade]
    reactor.ramp(STOPPED)
    stopped = dict(zip(TAGS, reactor.run(900)[-300:].mean(axis=0), strict=True))
    reactor.ramp(target, 300)
    read = dict(zip(TAGS, reactor.run(2000)[-1000:].mean(axis=0), strict=True))

    assert (stopped["FI-101"], stopped["FI-105"]) == pytest.approx((0, 0), abs=0.5)
    assert stopped["TI-106"] < 31
    assert (read["FI-105"] / 120, read["LI-104"], read["TI-106"]) == pytest.approx(target, rel=0.005)
    released = read["FI-101"] * (40 * (read["AI-103"] - read["AI-110"]) + read["TI-102"] - read["TI-106"])
    assert released == pytest.approx(read["FI-107"] * (read["TI-109"] - read["TI-108"]), rel=0.01)


def test_a_ramp_is_even_however_it_is_cut():
    reactor = Reactor()
    reactor.ramp(GRADES["B"], 100)
    feed = np.vstack([reactor.run(rows) for rows in (30, 1, 119)])[:, 0] / Reactor().run(150)[:, 0]

    np.testing.assert_allclose(feed, np.interp(range(1, 151), [0, 100], [1, 0.8]), atol=0.003)


def test_a_season_warms_the_cooling_water_and_the_feed_and_the_loop_makes_up_for_it():
    change = Reactor(season=Season(year=4000, swing=5)).run(4000) - Reactor().run(4000)

    summer, winter = (change[row - 50 : row + 50].mean(axis=0) for row in (1000, 3000))
    tags = [column("TI-108"), column("TI-102"), column("TI-106")]
    np.testing.assert_allclose([summer[tags], winter[tags]], [[5, 2.5, 0], [-5, -2.5, 0]], atol=0.1)
    assert summer[column("TV-106")] > 5 > -5 > winter[column("TV-106")]
