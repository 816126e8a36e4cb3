"""Changing a monitor without undoing another's change, or deleting more than was meant."""

from datetime import UTC, datetime

import numpy as np
import pytest

from tests.harness import START, refusal, table, timeline


@pytest.mark.parametrize(
    "outdated",
    [
        {"policy": {"tags_out_of_service": []}},
        {"labels": {}},
        {"out_of_service": None},
        {"active_version": 2},
        {"site_tags": "P01.{tag}"},
    ],
    ids=lambda outdated: next(iter(outdated)),
)
def test_a_change_is_refused_unless_the_expected_settings_are_in_force(server, outdated):
    unit = server.trained()
    settings = {
        "policy": {"tags_out_of_service": ["TI-109"]},
        "labels": {"a": "b"},
        "out_of_service": "Repair",
    }
    unit.patch(**settings)

    reply = server.http.patch(unit.path, json={"policy": {"on_delay": 3}, "expected": outdated})
    assert "has been changed" in refusal(reply, 409)
    assert unit.get()["policy"]["on_delay"] == 5
    assert unit.patch(policy={"on_delay": 3}, expected=settings)["policy"]["on_delay"] == 3


def test_the_samples_past_a_retention_time_are_counted_and_stay(service):
    unit, now = service.trained(), (datetime.now(UTC) - START).total_seconds()
    hours_ago = np.arange(400, 0, -1) - 0.5
    for part in np.split(hours_ago, [300, 390]):  # a large chunk and small ones
        unit.send(table(timeline("." * len(part)), seconds=now - 3600 * part))

    older = [unit.get("retention", days=days)["older"] for days in (0.25, 1, 10, 20)]
    assert older == [400 - 6, 400 - 24, 400 - 240, 0]
    assert unit.get("retention", days=1)["stored"] == unit.get()["samples"] == 400
