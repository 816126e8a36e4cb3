"""The whole job on the public Tennessee Eastman data, through HTTP."""

import csv

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from tests.harness import Server

FAULTS = [fault for fault in range(1, 22) if fault not in (3, 9, 15)]


@pytest.fixture(scope="module")
def tep(plant_data):
    return lambda name: (plant_data / "tep" / f"{name}.csv").read_text()


def matrix(text):
    return np.loadtxt(text.splitlines(), delimiter=",", skiprows=1, usecols=range(1, 53))


def exceeding(unit, text, first=0):
    return 100 * np.mean(unit.backtest(text)["exceeded"][first:])


def test_textbook_pca_agrees_with_scikit_learn(server, tep):
    unit = server.unit()
    card = unit.train(tep("d00"), method="pca", components=11, limits="theory")
    assert card["limits"] == {"t2": pytest.approx(25.690, abs=5e-4), "spe": pytest.approx(41.69, abs=5e-3)}

    scaler = StandardScaler().fit(matrix(tep("d00")))
    normal, faulty = (scaler.transform(matrix(tep(name))) * (499 / 500) ** 0.5 for name in ("d00", "d04_te"))
    pca = PCA(11, svd_solver="full").fit(normal)
    scores = pca.transform(faulty)
    statistics = unit.send(tep("d04_te"))["statistics"]
    assert statistics["t2"] == pytest.approx((scores**2 / pca.explained_variance_).sum(axis=1), rel=1e-8)
    assert statistics["spe"] == pytest.approx(
        ((faulty - pca.inverse_transform(scores)) ** 2).sum(axis=1), rel=1e-8
    )


def test_the_pca_column_of_yin_2012_reproduces(server, tep):
    unit, analysers = server.unit(), [f"xmeas_{number}" for number in range(23, 42)]
    unit.train(tep("d00"), method="pca", components=9, limits="theory", exclude=analysers)
    published = {row["fault"]: float(row["PCA"]) for row in csv.DictReader(tep("yin2012").splitlines())}
    for fault in range(1, 22):
        assert exceeding(unit, tep(f"d{fault:02}_te"), 160) == pytest.approx(published[str(fault)], abs=1.5)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "detection"), [("pca", 74), ("sfa", 88), ("ica", 88)])
def test_default_options_detect_faults_with_few_false_alarms(server, tep, method, detection):
    unit = server.unit()
    unit.train(tep("d00"), method=method)
    assert exceeding(unit, tep("d00_te")) <= 4
    assert np.mean([exceeding(unit, tep(f"d{fault:02}_te"), 160) for fault in FAULTS]) >= detection


@pytest.mark.slow
def test_fault_4_is_blamed_on_the_cooling_water_however_it_is_streamed(database_url, tmp_path, tep):
    header, *lines = tep("d04_te").splitlines()
    lines = lines[:260]

    def send(unit, rows):
        return unit.send("\n".join([header, *rows]))

    with Server(database_url, tmp_path) as server:
        whole, by_row = server.unit(), server.unit()
        for unit in (whole, by_row):
            unit.train(tep("d00"))
        reply = send(whole, lines)
        for number, line in enumerate(lines):
            send(by_row, [line])
            if number == 161:  # within the on-delay
                server.restart()
            if number % 7 == 0:
                send(by_row, [line])

        (alarm,), (twin,) = whole.alarms(state="active"), by_row.alarms(state="active")
        assert 160 <= reply["timestamps"].index(alarm["raised_at"]) < 170
        assert alarm["contributions"][0]["tag"] == "xmv_10"
        assert ("raised", alarm["id"]) in [(event["type"], event["alarm_id"]) for event in whole.events()]
        assert server.metric("eigenwatch_alarms_active", monitor=whole.name) == 1

        assert (twin["started_at"], twin["raised_at"]) == (alarm["started_at"], alarm["raised_at"])
        assert twin["peak"] == pytest.approx(alarm["peak"], rel=1e-9)
        assert twin["contributions"] == [pytest.approx(tag) for tag in alarm["contributions"]]
        history = by_row.get("scores")
        assert history["in_alarm"] == reply["in_alarm"]
        for name, values in reply["statistics"].items():
            assert history["statistics"][name] == pytest.approx(values, rel=1e-9)
