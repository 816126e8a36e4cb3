"""The scorecard's arithmetic, on cases small enough to work out on paper."""

import json

import numpy as np
import pytest

from benchmarks.scorecard.cases import Run, read_file, read_set
from benchmarks.scorecard.detection import tally
from benchmarks.scorecard.detectors import own_methods, with_delays
from benchmarks.scorecard.published import published
from benchmarks.scorecard.runner import Runner
from benchmarks.scorecard.section import Section, publish
from benchmarks.scorecard.tally import Tally
from eigenwatch.domain.rows import Rows
from eigenwatch_models import METHODS
from tests.models.plants import names, simulate


def in_pieces(rows, size):
    return [rows.take(slice(start, start + size)) for start in range(0, len(rows), size)]


def write(path, values):
    times = np.datetime64("2024-03-01T00:00:00") + np.arange(len(values))
    lines = [",".join(map(str, [f"{time}Z", *row])) for time, row in zip(times, values, strict=True)]
    path.write_text("\n".join([",".join(["timestamp", *names(values.shape[1])]), *lines]))
    return path


def add(counts, verdicts, faults, *, gap=None, counts_false_alarms=True):
    """In `verdicts`, x exceeds, a dot does not, and ? is unscorable."""
    marks = np.array(list(verdicts))
    times = np.cumsum(np.where(np.arange(len(marks)) == gap, 100, 1))
    run = Run(in_pieces(Rows(times, ("mark",), marks[:, None]), 3), faults, counts_false_alarms)
    counts.add(
        run, with_delays(lambda rows: (rows.values[:, 0] != "?", rows.values[:, 0] == "x"), 1, run.pieces)
    )
    return counts


def test_rates_delays_and_episodes_of_a_worked_case():
    # The default policy raises at the fifth exceedance in a row, and clears at the tenth calm row.
    # Rows 0–19 are normal, with an alarm from 6 to 16. Rows 20–29 are a fault, in alarm from 27.
    # Rows 30–44 are normal. Rows 45–49 are a fault that is never in alarm.
    counts = add(
        Tally(), "..xxxxxx............" + "..xx?xxxxx" + "xx............." + "xxxx.", [(20, 30), (45, 50)]
    )
    assert counts.false_alarms == 8 / 35
    assert counts.detection == 11 / 15
    assert counts.f1 == pytest.approx(2 / (19 / 11 + 15 / 11))
    assert (counts.faults, counts.delays, counts.false_episodes) == (2, [7], 1)

    # A second run starts afresh. Its normal rows do not count, and its alarm is on before its fault.
    add(counts, "xxxxxx" + "x...", [(6, 10)], counts_false_alarms=False)
    assert (counts.false_alarms, counts.detection) == (8 / 35, 12 / 19)
    assert (counts.faults, counts.delay, counts.false_episodes) == (3, 3.5, 1)


def test_a_gap_restarts_the_on_delay():
    assert add(Tally(), "xxxxxxxx", [(0, 8)], gap=3).delay == 7
    assert add(Tally(), "xxxxxxxx", [(0, 8)], gap=4).delay is None


def test_every_method_is_scored_from_the_files(tmp_path):
    test = simulate(60, 4, seed=1)
    test[40:, 0] += 50
    write(tmp_path / "train.csv", simulate(200, 4))
    write(tmp_path / "test.csv", test)
    case = {"train": "train.csv", "tests": [{"file": "test.csv", "faulty": [[40, 60]]}]}
    (tmp_path / "cases.json").write_text(json.dumps({"rig": [case], "tep": [case]}))

    learners = own_methods()
    assert set(learners) >= {*METHODS, "sfa, quadratic"}
    for learn in learners.values():
        counts = tally(learn, read_set(tmp_path, "rig"))
        assert (counts.normal_rows, counts.detection, len(counts.delays)) == (40, 1, 1)
    assert tally(learners["pca"], read_set(tmp_path, "tep")).normal_rows == 0


@pytest.mark.parametrize("piece", [400, 7])
def test_the_verdicts_are_a_running_services_however_the_record_is_cut(server, tmp_path, piece):
    values = simulate(400, 6, seed=1)
    values[50:, 0] = values[:, 0].max()  # a sensor freezes
    values[300:340, 1] += 50
    training, record = write(tmp_path / "train.csv", simulate(600, 6)), write(tmp_path / "test.csv", values)
    unit = server.unit()
    unit.train(training.read_bytes())
    reply = unit.send(record.read_bytes())
    assert "frozen" in unit.alarms(kind="sensor")[0]["message"]

    verdicts = own_methods()["auto"](training)(in_pieces(read_file(record), piece))
    exceeded, in_alarm = (np.concatenate(flags).tolist() for flags in zip(*verdicts, strict=True))
    assert (exceeded, in_alarm) == (reply["exceeded"], reply["in_alarm"])
    assert any(in_alarm)


def test_the_published_ica_figure_is_the_mean_of_the_18_faults(plant_data):
    assert published(plant_data)["tep"]["ICA (Yin 2012)"][:2] == pytest.approx((0.0275, 0.933), abs=5e-4)


def test_pronto_trains_on_two_normal_runs_and_scores_all_the_rest(plant_data):
    # By `Fault`, day 4 has 1559 faulty rows, 1981 normal, 1004, 2770, 2280 and 2106; day 2 begins normal.
    (case,) = read_set(plant_data, "pronto")
    assert (len(case.training), len(case.training.tags)) == (1981 + 2770, 17)
    assert [(len(run.pieces[0]), run.faults) for run in case.runs] == [
        (1559, [(0, 1559)]),
        (1004, [(0, 1004)]),
        (2280 + 2106, [(0, 2280)]),
        (12420, [(361, 9241), (9602, 12420)]),
    ]


def test_rows_are_picked_by_whole_words():
    jobs = {("tep", "auto"): int, ("tep", "pca"): int, ("tep_modes", "auto"): int, "skab, auto": float}
    assert Runner(["tep,skab", "auto"]).run(jobs) == {("tep", "auto"): 0, "skab, auto": 0}


def test_publishing_replaces_only_its_own_rows_of_the_page(tmp_path):
    def published_as(tables, is_whole):
        section = Section(tables, lambda drawn, path: path.write_text(" ".join(drawn)))
        publish("a", section, page, is_whole=is_whole)
        return page.read_text().replace(" ", "").replace("|---|--:|\n", "").split()

    page = tmp_path / "page.md"
    page.write_text("above\n<!-- scorecard: a -->\n| old | 0 |\n| row | 0 |\n<!-- end of a -->\nbelow\n")
    published_as({"one": ["hi", "p1", "q2"], "two": ["hi", "p3"]}, True)
    assert published_as({"one": ["hi", "p9"]}, False) == [
        *("above", "<!--scorecard:a-->"),
        *("###one", "|h|i|", "|p|9|", "|q|2|", "###two", "|h|i|", "|p|3|"),
        *("<!--endofa-->", "below"),
    ]
    assert (tmp_path / "a.svg").read_text() == "one two"
