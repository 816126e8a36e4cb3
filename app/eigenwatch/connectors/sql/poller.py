"""One connection's work: the rows past the checkpoint, and between two polls those that were written late."""

from eigenwatch.connectors.link import Link
from eigenwatch.connectors.source import microseconds
from eigenwatch.connectors.sql.options import Options
from eigenwatch.connectors.sql.reader import Reader
from eigenwatch.connectors.sql.result import Readings
from eigenwatch.domain import clock
from eigenwatch.domain.span import Span
from eigenwatch.monitoring.sources.changes import Changes, Hold, Standing
from eigenwatch.monitoring.sources.ledger import Digest, Ledger, Stretch

LOOKBACK_PER_AGE = 20  # so that rows which are a little late cost little


class Poller:
    def __init__(self, options: Options, reader: Reader, link: Link, ledger: Ledger) -> None:
        self._options, self._reader, self._link, self._ledger = options, reader, link, ledger
        self._pause, self._silence = map(microseconds, (options.poll_seconds, options.max_silence_seconds))
        self._edge: tuple[int, Digest] | None = None  # the newest time at the last poll, and its readings
        self._replayed = Standing()  # at the end of what was last delivered again

    def run(self) -> None:
        options, link = self._options, self._link
        for piece in self._reader.before(self._next, link.new_tags, microseconds(options.lookback_seconds)):
            link.deliver(piece)
        while not link.over.is_set():
            self._poll()
            deadline = clock.now() + self._pause // 2
            while clock.now() < deadline and (stretch := self._ledger.next_due(clock.now())):
                self._revisit(stretch)
            if not any(stretch.is_owed for stretch in self._ledger.stretches):  # that may fill the silence
                link.report_silences(self._silence)
            link.over.wait(options.poll_seconds)

    @property
    def _next(self) -> int:
        assert self._link.checkpoint is not None
        return self._link.checkpoint + 1

    def _poll(self) -> None:
        now = clock.now() - microseconds(self._options.delay_seconds)
        for readings, window in self._reader.pieces(Span(min(self._next, now), now)):
            self._link.connected()
            if self._link.over.is_set():
                return
            end = self._reader.alive_until(readings, window)
            if readings.by_exception and window.end == now:  # more readings of that time may be on their way
                edge = end, readings.within(Span(end, end)).digest(self._ledger.asked)
                end, self._edge = end - (edge != self._edge), edge
            if end >= self._next:
                self._pass_on(readings.within(span := Span(self._next, end)), span)

    def _pass_on(self, readings: Readings, span: Span) -> None:
        self._link.deliver(self._reader.piece(readings, span))
        self._ledger.hear(readings.heard(self._link.units), self._silence, clock.now())
        self._ledger.extend(span.end, readings.digest(self._ledger.asked), clock.now(), self._pause)

    def _revisit(self, stretch: Stretch) -> None:
        ledger = self._ledger
        found = sum((some.digest(ledger.asked) for some, _ in self._reader.pieces(stretch.span)), Digest())
        if found != stretch.digest:
            ledger.changed(stretch, found, clock.now(), self._pause)
        else:
            is_held = stretch.is_owed and self._replay(stretch.span)
            ledger.settled(stretch, clock.now(), self._pause, carries_on=is_held)

    def _replay(self, span: Span) -> bool:
        """Deliver it again, and say whether values are held. The monitors store only what is new to them."""
        tags = tuple(tag for tag in self._link.tags if self._ledger.asked[tag].start <= span.end)
        is_held = False
        for readings, window in self._reader.pieces(span):
            piece = self._reader.piece(readings, window).of_tags(tags)
            if isinstance(piece, Changes):
                self._replayed = self._link.deliver_again(tags, self._standing_at(window.start), piece)
                is_held = True
            else:
                self._link.deliver(piece)
        return is_held

    def _standing_at(self, start: int) -> Standing:
        """The historian is asked only for the tags that have changed since."""
        if self._replayed.until == start - 1:
            return self._replayed
        last = [reading for reading in self._link.last_readings if reading[1] > clock.BEGINNING]
        unchanged = Changes.of((reading for reading in last if reading[1] < start), Span(start, start - 1))
        standing = Hold(Standing(), unchanged).after()
        lookback = min(
            max(LOOKBACK_PER_AGE * (self._next - start), self._silence),
            microseconds(self._options.lookback_seconds),
        )
        for piece in self._reader.before(start, tuple(tag for tag, at, _ in last if at >= start), lookback):
            standing = Hold(standing, piece).after()
        return standing
