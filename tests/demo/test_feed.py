import itertools
import json
from datetime import UTC, datetime, timedelta

from eigenwatch.demo.feed import ReactorFeed
from eigenwatch.demo.plant import FAULTS
from eigenwatch.demo.story import Phase, future


def test_every_fault_takes_its_turn_between_stretches_of_normal_operation():
    faults = [phase.faults for phase in itertools.islice(future(), 1, 1 + 2 * len(FAULTS))]

    assert set(faults[0::2]) == {()}
    assert set(faults[1::2]) == {(fault,) for fault in FAULTS}


def test_the_stream_follows_the_history_second_by_second_and_never_outruns_the_clock():
    feed = ReactorFeed()
    _tags, _units, *history = b"".join(feed.history().chunks).decode().splitlines()
    batches = [*feed.stream(Phase(100)), next(feed.stream(Phase(10_000, faults=("leak",))))]

    stamps = [line.split(",")[0] for line in history]
    stamps += [stamp for batch in batches for stamp in json.loads(b"".join(batch.chunks))["timestamps"]]
    times = [datetime.fromisoformat(stamp) for stamp in stamps]
    assert {later - earlier for earlier, later in itertools.pairwise(times)} == {timedelta(seconds=1)}
    assert times[-1] <= datetime.now(UTC)
