import numpy as np
import pytest

from eigenwatch.demo.plant import FAULTS, TAGS, Reactor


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
