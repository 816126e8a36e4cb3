import re
from pathlib import Path

import pytest

from eigenwatch.configuration import load_configuration
from eigenwatch.domain.errors import InvalidError

HOOK = 'targets.hook = "json://127.0.0.1/s3cret"'


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "eigenwatch.toml").write_text(text, encoding)
        return load_configuration(tmp_path / "eigenwatch.toml")

    return load


@pytest.mark.parametrize(
    ("lines", "told"),
    [
        ("targets.hook = json://127.0.0.1/s3cret", "line 2, column 16"),
        ('targets.hook = "jsno://127.0.0.1/s3cret"', "at routes.shift.targets.hook, this is no URL"),
        ('targets.hook = "json://[s3cret"', "at routes.shift.targets.hook, this is no URL"),
        ('targets.hook = "mailto://127.0.0.1?from=a@example.com&to=s3cret"', "not a mail address"),
        ('targets.hook = "slack://T1/B2/s3cret/#a/#b"', "several recipients"),
        ('targets.hook = "json://127.0.0.1/${ABSENT}"', "hook, set the environment variable ABSENT"),
        ('targets.hook = "json://127.0.0.1/${s3cret"', "write a variable as ${NAME}"),
        ('targets = ["json://127.0.0.1/s3cret"]', "at routes.shift.targets, write a table"),
        ('targets."json://127.0.0.1/s3cret" = 1', "at routes.shift.targets.…, a name is"),
        ('target = "json://127.0.0.1/s3cret"', "at routes.shift.target, there is no such key"),
        (f'{HOOK}\nkinds = ["drift", "s3cret"]', "at routes.shift.kinds, entry 2, input should be 'process'"),
        (f'{HOOK}\nevents = ["rasied"]', "at routes.shift.events, entry 1"),
        (f'{HOOK}\nmonitors = "kiln"', "at routes.shift.monitors, write a list"),
        (f"{HOOK}\nmonitors = []", "must not be empty"),
        (f"{HOOK}\ndigest_seconds = nan", "at routes.shift.digest_seconds"),
    ],
)
def test_a_bad_file_is_refused_by_its_place_and_without_its_secrets(load, lines, told, caplog):
    with pytest.raises(InvalidError, match=re.escape(told)) as refused:
        load(f"[routes.shift]\n{lines}")

    assert "s3cret" not in str(refused.value) + caplog.text


def test_a_file_that_cannot_be_read_is_named(load, tmp_path):
    with pytest.raises(InvalidError, match=r"absent\.toml cannot be used: No such file"):
        load_configuration(tmp_path / "absent.toml")
    with pytest.raises(InvalidError, match="UTF-8"):
        load("# °C", "utf-16")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("json://127.0.0.1/${SECRET}", "json://127.0.0.1/a/b@c"),
        ("json://me:${SECRET}@127.0.0.1", "json://me:a%2Fb%40c@127.0.0.1"),
        ("json://127.0.0.1?+Key=${SECRET}", "json://127.0.0.1?+Key=a%2Fb%40c"),
        ("json://127.0.0.1/$${SECRET}$", "json://127.0.0.1/${SECRET}$"),
    ],
)
def test_variables_come_from_the_environment(load, monkeypatch, written, meant):
    monkeypatch.setenv("SECRET", "a/b@c")
    configuration = load(f'[routes.shift]\ntargets.hook = "{written}"', "utf-8-sig")

    assert configuration.routes["shift"].targets["hook"].get_secret_value() == meant
    assert "127.0.0.1" not in repr(configuration)


def test_the_manuals_example_loads(load, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/notifications.md").read_text(encoding="utf-8")
    monkeypatch.setenv("MAIL_PASSWORD", "s3cret")
    monkeypatch.setenv("TEAMS_WEBHOOK", "workflows://127.0.0.1/flow/s3cret")

    assert list(load(re.search("```toml\n(.*?)```", page, re.DOTALL)[1]).routes) == ["operators", "engineers"]
