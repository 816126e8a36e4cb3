import json

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

from eigenwatch.demo.plant import TAGS, Reactor
from tests.harness import table

NORMAL = Reactor().run(400)


def test_a_first_model_goes_live_and_its_card_names_what_was_dropped(eigenwatch, server, csv_file):
    unit = server.unit()
    file = csv_file(np.column_stack([NORMAL, np.ones(len(NORMAL))]), [*TAGS, "XS-100"])

    text = eigenwatch("train", unit.name, file, "--method", "pca").text

    card = unit.get("models/1")
    assert f"Model 1 of {unit.name} is live." in text
    assert "400 rows of 13 tags" in text
    assert f"t2 {card['limits']['t2']:.5g}" in text
    assert f"XS-100: {card['dropped_tags']['XS-100']}" in text


def test_the_card_forecasts_false_alarms_and_each_tags_smallest_bias(eigenwatch, server, csv_file):
    unit, upset = server.unit(), NORMAL.copy()
    upset[300:310, 0] += 30 * upset[:, 0].std()

    text = eigenwatch("train", unit.name, csv_file(upset), "--method", "pca").text

    forecast = unit.get("models/1")["forecast"]
    assert f"Expect about {forecast['false_alarms']['expected']:,g} false alarms " in text
    assert f"to {forecast['false_alarms']['high']:,g} is likely" in text
    rows = [line.split()[:2] for line in text.splitlines()]
    assert all([tag, f"{bias:g}"] in rows for tag, bias in forecast["smallest_biases"].items())


def test_a_later_model_goes_live_only_when_asked(eigenwatch, server, csv_file):
    unit = server.trained()
    command = ("train", unit.name, csv_file(NORMAL), "--method", "pca")

    assert "not live" in eigenwatch(*command).text
    assert unit.get()["active_version"] == 1
    assert "is live" in eigenwatch(*command, "--activate").text
    assert unit.get()["active_version"] == 3


def test_the_options_shape_the_model(eigenwatch, server, csv_file):
    options = (
        "--method sfa --components 4 --alpha 0.02 --lags 1 --smoothing 2 --exclude FI-101 --exclude TI-102"
    )

    card = eigenwatch("train", server.unit().name, csv_file(NORMAL), *options.split(), "--json").json

    assert [card[name] for name in ("method", "components", "alpha", "lags", "smoothing")] == [
        "sfa",
        4,
        0.02,
        1,
        2,
    ]
    assert card["tags"] == list(TAGS)[2:]


def test_a_period_puts_the_rows_on_a_coarser_grid(eigenwatch, server, csv_file):
    options = ("--method", "pca", "--period", 2, "--json")

    card = eigenwatch("train", server.unit().name, csv_file(NORMAL), *options).json

    assert (card["period"], card["rows"]) == (2, len(NORMAL) / 2)


def test_the_reading_options_settle_an_ambiguous_file(eigenwatch, server, tmp_path):
    lines = [";".join(["Zeit", *TAGS])]
    for second, row in enumerate(NORMAL):
        cells = (f"{value:.3f}".replace(".", ",") for value in row)
        lines.append(";".join([f"01/02/2024 12:{second // 60:02}:{second % 60:02}", *cells]))
    (tmp_path / "EXPORT.TXT").write_text("\n".join(lines))
    options = "--timezone Europe/Berlin --date-order dmy --decimal comma --time-column Zeit --method pca"

    card = eigenwatch("train", server.unit().name, "EXPORT.TXT", *options.split(), "--json").json

    assert (card["trained_from"], card["tags"]) == ("2024-02-01T11:00:00Z", list(TAGS))


def test_the_code_for_good_quality_can_be_named(eigenwatch, server, tmp_path):
    codes = [3 if row % 10 else 7 for row in range(len(NORMAL))]
    lines = [",".join([*TAGS, "AI-103.Quality"])]
    lines += [",".join(map(str, [*row, code])) for row, code in zip(NORMAL, codes, strict=True)]
    (tmp_path / "coded.csv").write_text("\n".join(lines))
    options = ("--method", "pca", "--good-quality", 3, "--json")

    card = eigenwatch("train", server.unit().name, "coded.csv", *options).json

    assert card["tag_reports"]["AI-103"]["missing_share"] == pytest.approx(0.1)


def write_json(path):
    path.write_text(json.dumps(table(NORMAL)))


def write_parquet(path):
    pyarrow.parquet.write_table(pa.table(list(NORMAL.T), names=list(TAGS)), path)


def write_arrow(path):
    columns = pa.table(list(NORMAL.T), names=list(TAGS))
    with pa.ipc.new_file(path, columns.schema) as file:
        file.write_table(columns)


def write_xlsx(path):
    workbook = openpyxl.Workbook()
    for row in [list(TAGS), *NORMAL.tolist()]:
        workbook.active.append(row)
    workbook.save(path)


WRITERS = {"a.json": write_json, "a.parquet": write_parquet, "a.arrow": write_arrow, "a.xlsx": write_xlsx}


@pytest.mark.parametrize("name", WRITERS)
def test_other_formats_are_uploaded_as_they_are(name, eigenwatch, server, tmp_path):
    WRITERS[name](tmp_path / name)

    card = eigenwatch("train", server.unit().name, name, "--method", "pca", "--json").json

    assert (card["rows"], card["tags"]) == (len(NORMAL), list(TAGS))


def test_a_training_run_that_fails_shows_the_reason_that_the_service_gives(eigenwatch, server, csv_file):
    unit, file = server.unit(), csv_file(NORMAL[:2])

    error = eigenwatch("train", unit.name, file).error

    assert error == f"Error: {unit.post('models', file.read_bytes()).json()['detail']}"


def test_a_terminal_shows_progress_without_spoiling_the_result(eigenwatch, server, csv_file, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")

    result = eigenwatch("train", server.unit().name, csv_file(NORMAL), "--method", "pca", "--json")

    assert "━" in result.err
    assert json.loads(result.out)["version"] == 1
