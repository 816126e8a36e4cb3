from types import SimpleNamespace

from eigenwatch.monitoring.cache import MonitorCache
from eigenwatch.monitoring.stream.state import Feed, StreamState


def test_past_its_budget_the_cache_drops_the_monitors_that_were_fed_longest_ago():
    fed_at = {"quiet": 1, "busy": 9, "slow": 5}
    cache = MonitorCache(most_bytes=250)
    cache.keep(
        {
            name: SimpleNamespace(name=name, size=100, state=StreamState(feed=Feed(fed_at=at)))
            for name, at in fed_at.items()
        }
    )
    assert [name for name in fed_at if cache.get(name)] == ["busy", "slow"]
