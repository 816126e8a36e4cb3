"""Historians' files, posted as they are."""

import io

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import pytest

from tests.harness import refusal, table, timeline


@pytest.mark.parametrize(
    ("file", "rows", "tags", "first", "period"),
    [
        ("petrobras.csv", 3169, 108, "2017-12-24T00:00:00Z", 300),
        ("pump.csv", 1145, 10, "2020-03-09T10:34:33Z", 1),
        ("wastewater.txt", 8640, 48, "2013-01-01T00:05:00Z", 300),
        ("water_network.csv", 4177, 44, "2016-07-04T00:00:00Z", 3600),
    ],
)
def test_a_published_export_trains_and_streams_with_no_options(
    server, plant_data, file, rows, tags, first, period
):
    unit, body = server.unit(), (plant_data / "exports" / file).read_bytes()
    card = unit.train(body)
    assert (len(card["tag_reports"]), card["trained_from"], card["period"]) == (tags, first, period)
    assert card["tags"] == [tag for tag, report in card["tag_reports"].items() if not report["dropped"]]
    assert unit.send(body)["counts"]["accepted"] == rows


def test_every_layout_of_one_table_gives_the_same_model(server, plant_data):
    folder = plant_data / "exports" / "same_table"
    cards = {file.name: server.unit().train(file.read_bytes()) for file in folder.iterdir()}
    clean, parquet = pyarrow.csv.read_csv(folder / "clean.csv"), io.BytesIO()
    pyarrow.parquet.write_table(clean, parquet)
    with pa.ipc.new_stream(arrow := io.BytesIO(), clean.schema) as writer:
        writer.write_table(clean)
    cards |= {
        "parquet": server.unit().train(parquet.getvalue()),
        "arrow": server.unit().train(arrow.getvalue()),
    }
    assert len(cards) == 8
    for card in cards.values():
        for fact in ("tags", "rows", "limits", "trained_from", "trained_to"):
            assert card[fact] == cards["clean.csv"][fact]
    assert cards["semicolon_decimal_comma_cp1252.csv"]["tag_reports"]["TI-109.PV"]["unit"] == "°C"
    assert (
        sum(sum(r["status_counts"].values()) for r in cards["title_units_status.csv"]["tag_reports"].values())
        == 4
    )


def test_a_status_text_in_a_batch_is_missing_and_counted(server):
    unit, batch = server.trained(), table(timeline("..."))
    batch["rows"][1][2] = None
    expected = unit.backtest(batch)
    batch["rows"][1][2] = "I/O Timeout"
    reply = unit.send(batch)
    assert reply["statistics"] == expected["statistics"]
    assert f"1 of {batch['tags'][2]}" in reply["warnings"][0]


def german(times, rows):
    lines = [
        ["Zeit", *table(rows)["tags"]],
        *([at, *(f"{v:.3f}" for v in row)] for at, row in zip(times, rows, strict=True)),
    ]
    return "\n".join(";".join([line[0], *(cell.replace(".", ",") for cell in line[1:])]) for line in lines)


def test_the_monitor_remembers_how_to_read_and_follows_the_repeated_hour_row_by_row(server):
    unit, rows = server.unit(), timeline("." * 200)
    body = german([f"03.04.2024 {minute // 60:02}:{minute % 60:02}" for minute in range(200)], rows)
    unit.train(body, method="pca", date_order="dmy", decimal="comma", timezone="Europe/Berlin")
    assert unit.send(german(["04.05.2024 12:00"], rows[:1]))["timestamps"] == ["2024-05-04T10:00:00Z"]
    assert unit.get("samples")["rows"] == [pytest.approx(rows[0], abs=1e-3)]

    autumn = ["01:40", "02:00", "02:20", "02:40", "02:00", "02:20", "02:40", "03:00"]
    replies = [unit.send(german([f"27.10.2024 {at}"], rows[[row]])) for row, at in enumerate(autumn)]
    utc = ["23:40", "00:00", "00:20", "00:40", "01:00", "01:20", "01:40", "02:00"]
    assert [reply["timestamps"][0][11:16] for reply in replies] == utc


def test_an_ambiguous_date_is_refused_with_the_option_that_settles_it(server):
    body = german(
        [f"03/04/2024 {minute // 60:02}:{minute % 60:02}" for minute in range(100)], timeline("." * 100)
    )
    detail = refusal(server.unit().post("models", body, decimal="comma"), 422)
    assert "Zeit" in detail
    assert "date_order" in detail
