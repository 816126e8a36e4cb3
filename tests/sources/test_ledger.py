"""When a historian's past is read again, on a simulated clock."""

from eigenwatch.domain import clock
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.ledger import Digest, Ledger

POLL = 20 * clock.MINUTE


def polled(until):
    """The ledger, and when each stretch was read again."""
    ledger, visits = Ledger(0), []
    for now in range(POLL, until + 1, POLL):
        ledger.extend(now, Digest(1, 1), now, POLL)
        while stretch := ledger.next_due(now):
            visits.append((stretch.span, now))
            ledger.settled(stretch, now, POLL)
    return ledger, visits


def test_a_stretch_is_read_at_growing_ages_until_it_is_over_a_week_old():
    ledger, visits = polled(11 * clock.DAY)
    assert [(now - POLL) // POLL for span, now in visits if span.start == 1] == [1, 3, 9, 27, 81, 243, 729]
    assert ledger.stretches[0].span.start > 1


def test_the_time_in_which_a_monitor_was_silent_is_read_when_it_is_heard_again():
    ledger, _ = polled(now := 30 * POLL)
    ledger.hear({"pump": Span(1, 25 * POLL)}, clock.HOUR, now)
    assert ledger.next_due(now) is None
    ledger.hear({"pump": Span(now, now)}, clock.HOUR, now)
    assert [stretch.span.end // POLL for stretch in ledger.stretches if stretch.due <= now] == [
        *range(26, 31)
    ]


def test_a_backlog_is_traced_to_its_start_before_any_of_it_is_delivered():
    ledger, _ = polled(now := 30 * POLL)
    delivered = []
    for moment in range(now + POLL, now + 3 * POLL, clock.MINUTE):  # time for one stretch in each
        if stretch := ledger.next_due(moment):
            digest = Digest(2 if (nth := stretch.span.end // POLL) > 25 else 1, 1)
            if digest != stretch.digest:
                ledger.changed(stretch, digest, moment, clock.SECOND)
            else:
                delivered += [nth] * stretch.is_owed
                ledger.settled(stretch, moment, POLL)
    assert delivered == [26, 27, 28, 29, 30]


def test_rows_that_the_historian_has_purged_are_not_delivered_again():
    ledger, _ = polled(now := 3 * POLL)
    for stretch, digest in zip(ledger.stretches, (Digest(), Digest(1, 2), Digest(2, 3)), strict=True):
        ledger.changed(stretch, digest, now, POLL)
    assert [stretch.is_owed for stretch in ledger.stretches] == [False, True, True]
