"""The manual's example works."""

import re
from pathlib import Path

from eigenwatch.demo.examples import write_examples
from eigenwatch.demo.plant import FAULTS

PAGE = Path(__file__).parents[2] / "docs/notebook.md"


def test_the_example_catches_the_fouling_with_and_without_a_service(server, tmp_path, monkeypatch, pyplot):
    write_examples(tmp_path)
    monkeypatch.chdir(tmp_path)
    unit, names = server.unit(), {}
    script = "\n".join(re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL))
    exec(script.replace("http://127.0.0.1:8000", server.url).replace('"reactor"', repr(unit.name)), names)

    (failure,) = names["results"].evaluation["failures"]
    assert failure["top_tag"] in FAULTS["fouling"].culprits
    assert [alarm["raised_at"] for alarm in unit.alarms(kind="process")] == [failure["raised_at"]]
    assert len(pyplot.get_fignums()) == 3
