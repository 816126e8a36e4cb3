import asyncio
from types import SimpleNamespace

import pytest

from eigenwatch.monitoring.ingest import gathering


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(gathering, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


async def turns(count):
    for _ in range(count):
        await asyncio.sleep(0)


def groups_of(scenario):
    async def run():
        await scenario(gathering.Gathering(groups.append))
        await turns(10)

    groups = []
    asyncio.run(run())
    return groups


def test_a_lone_item_goes_without_the_clock_moving(clock):
    async def scenario(items):
        items.add(1)

    assert groups_of(scenario) == [[1]]


def test_items_of_consecutive_turns_go_together(clock):
    async def scenario(items):
        for item in range(8):
            items.add(item)
            await turns(1)

    assert groups_of(scenario) == [list(range(8))]


def test_what_comes_during_a_commit_waits_for_those_that_it_answers(clock):
    async def scenario(items):
        items.add("first")
        await turns(10)
        items.add("second")
        await turns(10)
        clock.now += 1
        items.done()
        await turns(1)
        items.add("first again")

    assert groups_of(scenario) == [["first"], ["second", "first again"]]


def test_a_flood_is_handed_over_as_it_goes(clock):
    async def scenario(items):
        for item in range(6):
            items.add(item)
            clock.now += 0.6 * gathering.LONGEST_WAIT

    assert groups_of(scenario) == [[0, 1, 2], [3, 4, 5]]
