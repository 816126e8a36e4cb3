"""A death that a source reports becomes a feed alarm at once, without waiting for the feed's timer."""

from contextlib import suppress

from msgspec.structs import replace

from eigenwatch.domain.errors import NotFoundError
from eigenwatch.monitoring.site.routing import Routing
from eigenwatch.monitoring.store import Store
from eigenwatch.monitoring.stream import feed
from eigenwatch.monitoring.stream.state import Death


def report_death(store: Store, routing: Routing, death: Death) -> None:
    """Its tags have the site's names."""
    lost = set(death.tags)
    for member in routing.members.values():
        if tags := tuple(tag for tag, name in member.names.items() if name in lost):
            with suppress(NotFoundError), store.transaction(member.name) as transaction:
                monitor = transaction.monitor(member.name)
                after, findings = feed.died(monitor.watch, monitor.state.feed, replace(death, tags=tags))
                if after != monitor.state.feed:
                    transaction.report(replace(monitor, state=replace(monitor.state, feed=after)), findings)
