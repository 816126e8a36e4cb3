"""What Telegraf sends, at a running service."""

import gzip

import numpy as np

from tests.harness import ok

TELEGRAF = {"Content-Type": "text/plain; charset=utf-8", "Content-Encoding": "gzip"}
FIELDS = ("flow", "heat", "level")


def lines(measurement, values, start):
    """A line for each reading, as from Telegraf's OPC UA input."""
    return [
        f'{measurement},host=edge {field}={value},Quality="OK (0x0)" {1715677200 + start + at}000000000\n'
        for at, row in enumerate(values.tolist())
        for field, value in zip(FIELDS, row, strict=True)
    ]


def packed(lines):
    return gzip.compress("".join(lines).encode())


def test_batches_cut_within_a_time_and_sent_twice_score_as_whole_rows(server):
    random = np.random.default_rng(1)
    values = random.normal(size=(410, 1)) + random.normal(scale=0.2, size=(410, 3))
    unit = server.unit()
    unit.train(packed(lines(unit.name, values[:400], 0)), headers=TELEGRAF, method="pca")
    unit.patch(site_tags="{tag}")
    live = lines(unit.name, values[400:], 400)
    expected = unit.backtest(packed(live))["statistics"]

    for start in [0, 7, 7, 14, 21, 28]:
        ok(server.http.post("/v1/samples", content=packed(live[start : start + 7]), headers=TELEGRAF))
    ok(server.http.post("/v1/samples", content=packed(["cpu idle=99 1715677200\n"]), headers=TELEGRAF))

    again = unit.send("".join(live))
    assert again["counts"]["duplicate"] == 10
    for name, scores in expected.items():
        np.testing.assert_allclose(again["statistics"][name], scores, rtol=1e-5)


def test_another_compression_is_refused_by_name(server):
    reply = server.http.post("/v1/samples", content=b"\x28\xb5\x2f\xfd", headers={"Content-Encoding": "zstd"})
    assert (reply.status_code, "Send gzip" in reply.json()["detail"]) == (415, True)
