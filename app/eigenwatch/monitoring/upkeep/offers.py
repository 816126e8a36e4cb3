"""What becomes of a candidate: it is offered, and then promoted, dismissed or replaced by the next."""

from typing import Any

from pydantic import BaseModel, Field

from eigenwatch.domain import clock
from eigenwatch.domain.errors import ConflictError, NotFoundError
from eigenwatch.monitoring.control import activate_model
from eigenwatch.monitoring.fleet import is_stale
from eigenwatch.monitoring.monitor import find_row, tally_of
from eigenwatch.monitoring.store import Store, Transaction
from eigenwatch.monitoring.upkeep.comparison import Comparison
from eigenwatch.monitoring.upkeep.retraining import Candidate
from eigenwatch.storage import alarms, upkeep, versions
from eigenwatch.storage.database import Connection


class Offer(BaseModel):
    """A candidate, as it stood when it was made."""

    monitor: str = Field(examples=["reactor"])
    version: int = Field(description="The candidate's; it has a card like any other.", examples=[2])
    live_version: int = Field(description="The one that it was compared with.", examples=[1])
    created_at: str
    promoted: bool = Field(description="Whether the policy put it live.")
    message: str
    comparison: Comparison


def keep(store: Store, name: str, candidate: Candidate, *, actor: str) -> dict[str, Any]:
    with store.transaction(name, actor=actor) as transaction:
        return offer(transaction, name, candidate).model_dump()


def offer(transaction: Transaction, name: str, candidate: Candidate) -> Offer:
    """Store it as the next version, in place of the candidate before it."""
    db, monitor = transaction.db, transaction.monitor(name)
    live, comparison = monitor.watch, candidate.comparison
    if (monitor.id, live.version) != (candidate.monitor_id, candidate.live_version):
        raise ConflictError("Another version went live while the candidate was being trained. Try again.")
    note_try(transaction, name, None)
    added = versions.models.add(db, monitor.id, candidate.trained)
    transaction.record("model_trained", name, version=added.version, method=added.card["method"])

    # A new model would end or inherit these alarms, and only a person may say that their cause is normal.
    standing = [alarm for alarm in alarms.active(db, monitor.id) if alarm.kind in ("process", "drift")]
    doubts = comparison.worse + [f"The {alarm.kind} alarm {alarm.id} is still active." for alarm in standing]
    promoted = live.policy.auto_promote and not doubts
    news = "has gone live by the policy, in place of" if promoted else "is offered in place of"
    opening = f"Version {added.version} {news} version {live.version}."
    made = Offer(
        monitor=name,
        version=added.version,
        live_version=live.version,
        created_at=clock.rfc3339(added.created_at),
        promoted=promoted,
        message=" ".join([opening, comparison.summary(), *(doubts or ["It is no worse."])]),
        comparison=comparison,
    )
    if earlier := upkeep.replace_candidate(db, monitor.id, made.version, live.version, made.model_dump()):
        versions.models.delete(db, monitor.id, earlier)
    detail = made.model_dump(include={"version", "live_version", "message", "comparison"})
    if promoted:
        transaction.actor = None  # whoever asked for the candidate did not approve it
        activate_model(transaction, name, made.version)
    transaction.record("candidate_promoted" if promoted else "candidate_offered", name, **detail)
    return made


def note_try(transaction: Transaction, name: str, refusal: str | None) -> None:
    db = transaction.db
    row = find_row(db, name)
    tally, last = tally_of(row), upkeep.last_tries(db, row.id).get(row.id)
    stale = row.active_version if is_stale(row, tally) else last and last.tried_stale
    upkeep.save_try(db, row.id, upkeep.Try(clock.now(), tally.received, stale, refusal))


def page(store: Store, after: str, limit: int) -> list[Offer]:
    with store.read() as db:
        return [Offer(**found) for found in upkeep.offers(db, after=after, limit=limit).values()]


def get(store: Store, name: str) -> Offer:
    with store.read() as db:
        return _find(db, name)


def dismiss(store: Store, name: str, actor: str) -> Offer:
    """Its version stays until the next candidate, so that the number is not given twice."""
    with store.transaction(name, actor=actor) as transaction:
        waiting = _find(transaction.db, name)
        upkeep.withdraw_offer(transaction.db, transaction.monitor_id(name))
        message = f"Version {waiting.version} was dismissed; version {waiting.live_version} stays live."
        transaction.record("candidate_dismissed", name, version=waiting.version, message=message)
        return waiting


def _find(db: Connection, name: str) -> Offer:
    monitor_id = find_row(db, name).id
    if found := upkeep.offers(db, monitor=name).get(name):
        return Offer(**found)
    last = upkeep.last_tries(db, monitor_id).get(monitor_id)
    raise NotFoundError(
        f"No candidate waits for monitor '{name}'. Retrain it to make one."
        + (f" The last try failed. {last.refusal}" if last and last.refusal else "")
    )
