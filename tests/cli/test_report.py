from tests.harness import stamp, table, timeline

FIRST = -400 * 86_400
PERIOD = ("--from", stamp(FIRST), "--to", stamp(FIRST + 10), "--label", "test:report")


def test_the_report_has_the_worst_units_first_as_tables_or_as_json(eigenwatch, server):
    for name, pattern in {"report mild": "..xx.......", "report bad": ".xxxx..xx.."}.items():
        unit = server.trained(name, policy={"on_delay": 1, "off_delay": 1})
        unit.patch(labels={"test": "report"})  # the server has other tests' monitors too
        unit.send(table(timeline(pattern), FIRST))

    text = eigenwatch("report", *PERIOD, "--limit", 1).text
    assert text.startswith("Fleet report from 2023-01-26T00:00:00Z to 2023-01-26T00:00:10Z")
    *_, worst, note = text.split("Worst units")[1].split("\n\n")[0].splitlines()
    assert worst.split() == ["report", "bad", "60.0%", "2", "2", "-", "FI-101"]
    assert note == "Raise --limit to see 1 more."
    assert "Drifting tags: none." in text
    units = eigenwatch("report", *PERIOD, "--json").json["monitors"]
    assert [unit["share_in_alarm"] for unit in units[:2]] == [0.6, 0.2]


def test_a_period_that_runs_backwards_is_explained(eigenwatch):
    assert "must be before `to`" in eigenwatch("report", "--from", "2024-03-02", "--to", "2024-03-01").error
