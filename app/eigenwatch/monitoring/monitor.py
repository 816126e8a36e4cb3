"""A monitor as it stood at one revision."""

import hashlib
from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
from msgspec import Struct, structs

from eigenwatch.domain.alarm import Alarm
from eigenwatch.domain.errors import NotFoundError
from eigenwatch.domain.lifecycle import Finding
from eigenwatch.domain.policy import Policy
from eigenwatch.domain.site import SiteTags
from eigenwatch.monitoring.stream.state import StreamState
from eigenwatch.monitoring.tally import Tally
from eigenwatch.monitoring.watch.faults import KnownFaults
from eigenwatch.monitoring.watch.profile import Profile
from eigenwatch.monitoring.watch.watch import Watch
from eigenwatch.storage import monitors, versions
from eigenwatch.storage.database import Connection
from eigenwatch.storage.monitors import MonitorRow
from eigenwatch.storage.packing import pack, unpack
from eigenwatch.storage.tails import Tail
from eigenwatch_models import Model, State

# Safe in a URL path, an MQTT topic and a file name.
NAME_PATTERN = r"^\w(?:[\w .-]{0,98}\w)?$"

RUN_FIELDS = {"run_condition", "settling_time"}  # of a policy, and of a profile
_OWN_RULE = "own_rule"  # its key in the stored policy

# Those in use, so that monitors with copies of one file share it in memory.
_models: WeakValueDictionary[bytes, Model] = WeakValueDictionary()  # by the file's digest
_profiles: WeakKeyDictionary[Model, Profile] = WeakKeyDictionary()


class Monitor(Struct, frozen=True):
    id: int
    name: str
    revision: int
    watch: Watch
    state: StreamState
    tally: Tally
    # The `RUN_FIELDS` as operators set them. They hold under every version that has no run condition.
    own_rule: dict[str, Any] = {}
    site_tags: SiteTags | None = None
    tail: Tail | None = None

    @property
    def stored_policy(self) -> dict[str, Any]:
        return self.watch.policy.model_dump(mode="json") | {_OWN_RULE: self.own_rule}

    @property
    def size(self) -> int:
        """Roughly its bytes in memory: a dozen square matrices a mode, and the rows that wait."""
        model, pending = self.watch.model, self.state.pending
        width = len(model.tags) * (model.lags + 1)
        modes = len(model.card.get("modes", ())) or 1
        return 100_000 + modes * 12 * 8 * width**2 + (pending.values.nbytes if pending else 0)

    def new_alarm(self, finding: Finding) -> Alarm:
        return self.watch.new_alarm(finding, self.id, self.name)


def no_such_monitor(name: str) -> NotFoundError:
    return NotFoundError(f"There is no monitor named '{name}'. Training a model under that name creates it.")


def no_such_version(name: str, noun: str, version: int) -> NotFoundError:
    return NotFoundError(
        f"Monitor '{name}' has no {noun} version {version}. Take one from the list of its {noun}s."
    )


def find_row(db: Connection, name: str) -> MonitorRow:
    if (row := monitors.find(db, name)) is None:
        raise no_such_monitor(name)
    return row


def policy_of(row: MonitorRow) -> Policy:
    """The policy in force."""
    return Policy.model_validate({k: v for k, v in row.policy.items() if k != _OWN_RULE}, strict=False)


def _own_rule(row: MonitorRow, profile: Profile) -> dict[str, Any]:
    """Where none is stored, it is whatever the active version did not bring."""
    brought = _rule_of(profile)
    own = {name: value for name in RUN_FIELDS if (value := row.policy.get(name)) != brought.get(name)}
    return dict(row.policy.get(_OWN_RULE, own))


def _rule_of(profile: Profile) -> dict[str, Any]:
    return profile.model_dump(include=RUN_FIELDS) if profile.run_condition else {}


def with_run_rule(monitor: Monitor) -> Monitor:
    """The monitor with its version's run condition in the policy, or else the operators'."""
    watch = monitor.watch
    rule = dict.fromkeys(RUN_FIELDS) | (_rule_of(watch.profile) or monitor.own_rule)
    return structs.replace(monitor, watch=replace(watch, policy=watch.policy.model_copy(update=rule)))


def tally_of(row: MonitorRow) -> Tally:
    return unpack(row.tally, Tally) if row.tally else Tally()


def load_model(db: Connection, monitor_id: int, name: str, version: int) -> tuple[Model, Profile]:
    """Without its training scores, which are only for plots, and take more memory than a small model."""
    file = model_file(db, monitor_id, name, version)
    digest = hashlib.sha256(file).digest()
    if (model := _models.get(digest)) is None:
        model = Model.from_bytes(file)
        model.metadata.pop("training_scores", None)
        _profiles[model] = Profile.model_validate(model.metadata)
        _models[digest] = model
    return model, _profiles[model]


def model_file(db: Connection, monitor_id: int, name: str, version: int) -> bytes:
    if (file := versions.models.file(db, monitor_id, version)) is None:
        raise no_such_version(name, "model", version)
    return file


def training_scores(db: Connection, monitor_id: int, name: str, version: int) -> list[list[float]]:
    model = Model.from_bytes(model_file(db, monitor_id, name, version))
    return Profile.model_validate(model.metadata).training_scores


def load_faults(db: Connection, monitor_id: int, name: str, version: int | None) -> KnownFaults | None:
    if version is None:
        return None
    if (file := versions.classifiers.file(db, monitor_id, version)) is None:
        raise no_such_version(name, "classifier", version)
    return KnownFaults.read(version, file)


def with_version(db: Connection, monitor: Monitor, version: int | None) -> Monitor:
    """The monitor as if that version were active."""
    if version is None or version == monitor.watch.version:
        return monitor
    model, profile = load_model(db, monitor.id, monitor.name, version)
    watch = replace(monitor.watch, version=version, model=model, profile=profile)
    return with_run_rule(structs.replace(monitor, watch=watch))


def unpack_state(stream: bytes, model: Model) -> StreamState:
    """The detector's state has had two forms, so it is decoded in a second step."""
    state = unpack(stream, StreamState)
    if state.memory is None:
        return state
    # A dtype comes first where version 0.1.0 kept the lags and levels in one array.
    if not isinstance(state.memory, dict) and isinstance(state.memory[0], str):
        memory = model.detector.with_lags(model.start(), unpack(pack(state.memory), np.ndarray))
        return structs.replace(state, memory=memory)
    kind: Any = State  # a union, which a type variable cannot stand for
    return structs.replace(state, memory=unpack(pack(state.memory), kind))


def load(db: Connection, row: MonitorRow, earlier: Monitor | None) -> Monitor:
    """Read a monitor, taking from an `earlier` revision what cannot have changed."""
    assert row.active_version is not None  # a monitor is created with its first model
    if earlier and (earlier.id, earlier.watch.version) == (row.id, row.active_version):
        model, profile = earlier.watch.model, earlier.watch.profile
    else:
        model, profile = load_model(db, row.id, row.name, row.active_version)
    faults = earlier.watch.faults if earlier and earlier.id == row.id else None
    if not faults or faults.version != row.active_classifier:
        faults = load_faults(db, row.id, row.name, row.active_classifier)
    watch = Watch(
        row.active_version,
        model,
        profile,
        policy_of(row),
        row.out_of_service is not None,
        faults,
    )
    if earlier and earlier.watch == watch:
        watch = earlier.watch  # with all that it has worked out
    stream, tail = monitors.stream(db, row.id)
    state = unpack_state(stream, model) if stream else StreamState()
    own_rule, newest = _own_rule(row, profile), unpack(tail, Tail) if tail else None
    return Monitor(
        row.id, row.name, row.revision, watch, state, tally_of(row), own_rule, row.site_tags, newest
    )
