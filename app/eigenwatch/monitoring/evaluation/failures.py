"""What is known to have gone wrong, and so which times are quiet."""

from dataclasses import dataclass

from eigenwatch.domain.span import Span, within
from eigenwatch.domain.table import Flags, Times


@dataclass(frozen=True)
class Failures:
    spans: tuple[Span, ...] = ()
    lead: int = 0  # µs before each in which an alarm is an early warning of it
    recovery: int = 0  # µs after each in which an alarm is neither false nor a catch

    def window(self, failure: Span) -> Span:
        """In which a new alarm catches it."""
        return Span(failure.start - self.lead, failure.end)

    @property
    def disturbed(self) -> tuple[Span, ...]:
        return tuple(Span(start - self.lead, end + self.recovery) for start, end in self.spans)

    def quiet(self, times: Times) -> Flags:
        """Which of these ascending times have nothing to do with any failure."""
        return ~within(times, self.disturbed)


NO_FAILURES = Failures()
