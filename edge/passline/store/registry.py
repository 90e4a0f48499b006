"""The model registry in site.sqlite: each slot's active model, and those that came before it.

What was found wrong with a model, and what a user confirmed, is kept in the audit trail alone. A
model is blocked for as long as the newest such entry about it says that it was found blind, or
that a change of the camera has outdated it.
"""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from passline.errors import CheckFailedError
from passline.line.messages import GaugeLimits, ModelRef, Slot
from passline.snapshot import ModelFacts
from passline.store import audit
from passline.store.actor import Actor
from passline.store.site_db import REMEDY

CONFIRMED, FOUND_BLIND, OUTDATED = "risk confirmed", "model found blind", "model outdated"
"""Actions in the audit trail."""
RISK_ACTIONS = CONFIRMED, FOUND_BLIND, OUTDATED

Risks = Mapping[str, str]
"""A sentence for each kind of risk."""


def subject(slot: Slot) -> str:
    return f"station {slot.station}, recipe {slot.recipe}"


def in_sentences(risks: Risks) -> str:
    return " ".join(risks.values())


class Configured(NamedTuple):
    """What line.toml says about a slot."""

    name: str
    model_ref: ModelRef


class ModelHistory(NamedTuple):
    model_refs: tuple[ModelRef, ...]
    """The active one, then those that each further rollback brings back."""
    configured: Configured
    """What line.toml said when it was last applied, to tell when it changes."""
    since: float
    shadow: str | None = None

    @property
    def model_ref(self) -> ModelRef:
        return self.model_refs[0]

    @property
    def models(self) -> set[str]:
        return set(filter(None, [*(one.model for one in self.model_refs), self.shadow]))

    def stands_with(self, wanted: Configured) -> bool:
        """Whether line.toml asks for no change. Removing its `model` removes no other model."""
        is_pushed = self.model_ref.model != self.configured.model_ref.model
        return wanted == self.configured or (is_pushed and not wanted.model_ref.model)

    def with_active(self, new: ModelRef, depth: int, now: float) -> "ModelHistory":
        """Only another model is a step that a rollback takes back."""
        earlier = self.model_refs[1:] if new.model == self.model_ref.model else self.model_refs
        kept = [one._replace(blocked=False) for one in earlier if one.model]
        return self._with((new, *kept[:depth]), now)

    def rolled_back(self, now: float) -> "ModelHistory":
        return self._with(self.model_refs[1:], now)

    def blocked(self) -> "ModelHistory":
        active, *earlier = self.model_refs
        return self._replace(model_refs=(active._replace(blocked=True), *earlier))

    def _with(self, model_refs: tuple[ModelRef, ...], now: float) -> "ModelHistory":
        shadow = None if self.shadow == model_refs[0].model else self.shadow
        since = self.since if model_refs[0] == self.model_ref else now
        return self._replace(model_refs=model_refs, since=since, shadow=shadow)


class RiskEntry(NamedTuple):
    action: str
    """`CONFIRMED`, `FOUND_BLIND` or `OUTDATED`."""
    model_ref: ModelRef
    risks: Risks


def read_histories(connection: sqlite3.Connection) -> dict[Slot, ModelHistory]:
    """Also of slots that have left line.toml: if one returns, so does its model."""
    histories = {}
    for recipe, station, name, model, threshold, since, shadow in connection.execute(
        "SELECT recipe, station, configured_name, configured_model, configured_threshold, since, "
        "shadow FROM slots"
    ):
        slot, configured = Slot(recipe, station), Configured(name, ModelRef(model, threshold))
        rows = connection.execute(
            "SELECT model, threshold FROM judges WHERE recipe = ? AND station = ? ORDER BY age",
            slot,
        )
        history = ModelHistory(tuple(ModelRef(*row) for row in rows), configured, since, shadow)
        is_blocked = blocks(read_risks(connection, slot)).keys() & history.model_refs[:1]
        histories[slot] = history.blocked() if is_blocked else history
    return histories


def write_history(connection: sqlite3.Connection, slot: Slot, history: ModelHistory) -> None:
    model_refs, (name, configured), since, shadow = history
    row = *slot, name, configured.model, configured.threshold, since, shadow
    connection.execute("REPLACE INTO slots VALUES (?, ?, ?, ?, ?, ?, ?)", row)
    connection.execute("DELETE FROM judges WHERE recipe = ? AND station = ?", slot)
    connection.executemany(
        "INSERT INTO judges VALUES (?, ?, ?, ?, ?)",
        [(*slot, age, one.model, one.threshold) for age, one in enumerate(model_refs)],
    )


def read_risks(connection: sqlite3.Connection, slot: Slot) -> list[RiskEntry]:
    """The oldest first."""
    query = """SELECT number, action, after FROM audit WHERE action IN (?, ?, ?) AND subject = ?
        ORDER BY number"""
    return [risk_entry(*row) for row in connection.execute(query, [*RISK_ACTIONS, subject(slot)])]


def risk_entry(number: int, action: str, text: str) -> RiskEntry:
    try:
        entry = json.loads(text)
        return RiskEntry(action, ModelRef(entry["model"], entry["threshold"]), entry["risks"])
    except (ValueError, KeyError, TypeError) as error:
        raise CheckFailedError(f"Audit entry {number:,} is damaged. {REMEDY}") from error


def write_risks(connection: sqlite3.Connection, actor: Actor, slot: Slot, entry: RiskEntry) -> None:
    model, threshold, _ = entry.model_ref
    after = {"model": model, "threshold": threshold, "risks": entry.risks}
    text = json.dumps(after, ensure_ascii=False)
    audit.append(connection, actor, entry.action, subject(slot), "", text)


def blocks(entries: Sequence[RiskEntry]) -> dict[ModelRef, Risks]:
    """What was found blind or outdated, and has not been confirmed since."""
    newest = {entry.model_ref: entry for entry in entries}
    return {key: entry.risks for key, entry in newest.items() if entry.action != CONFIRMED}


def read_facts(connection: sqlite3.Connection) -> dict[str, ModelFacts]:
    """Of every model that was ever taken, so that an old record's hash keeps its name."""
    query = """SELECT sha256, name, method, threshold, kinds, measurements, coalesce(limits, '[]')
        FROM models LEFT JOIN gauges USING (sha256)"""
    facts = {}
    for sha256, name, method, threshold, *lists in connection.execute(query):
        kinds, measurements, limits = map(json.loads, lists)
        gauges = tuple(map(GaugeLimits._make, limits))
        facts[sha256] = ModelFacts(sha256, name, method, threshold, kinds, measurements, gauges)
    return facts


def write_facts(connection: sqlite3.Connection, facts: ModelFacts) -> None:
    *plain, kinds, measurements, gauges = facts
    connection.execute(
        "REPLACE INTO models VALUES (?, ?, ?, ?, ?, ?)",
        (*plain, json.dumps(kinds), json.dumps(measurements)),
    )
    if gauges:
        connection.execute("REPLACE INTO gauges VALUES (?, ?)", [facts.sha256, json.dumps(gauges)])
