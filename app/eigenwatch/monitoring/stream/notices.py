"""What is amiss with a stream, short of an alarm. Replies and the monitor both carry these."""

from eigenwatch.domain.columns import listed
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.watch.gaps import OFF_PACE

_OFF_PACE = (
    "Samples are not as far apart as in training. That upsets lags, delays and the check for frozen tags. "
    "Send them at the card's sample period, retrain on data like the feed's, or train with `period`."
)


def notices(state: StreamState) -> tuple[str, ...]:
    found = [_OFF_PACE] if state.off_pace > OFF_PACE else []
    if state.moved:
        found.append(
            f"Constant in training and so not monitored, but seen to move since: {listed(state.moved)}."
        )
    return tuple(found)
