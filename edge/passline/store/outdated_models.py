"""Whether a model was in use under other camera settings than a station has now.

A block belongs to one station and recipe. This follows the model's hash through the audit trail,
so that a new recipe, a new station name or a later push does not escape the block.
"""

import sqlite3
from typing import NamedTuple

from passline.config.schema import LineConfig
from passline.line.messages import Slot
from passline.store import camera_values, registry

RISK = "camera_changed"
"""Its key among the risks of an audit entry."""
_ACTIVATIONS = {
    "model configured",
    "model pushed",
    "new product pushed",
    "model promoted",
    "limits set",
}
"""The actions by which a model first becomes active. A shadow has not been confirmed yet."""


class _Use(NamedTuple):
    """Of one model at one station, in any recipe."""

    was_active: bool = False
    is_outdated: bool = False
    """The camera has changed since the model came, and since it was last confirmed."""


def is_outdated(
    connection: sqlite3.Connection, config: LineConfig, station: str, model: str
) -> bool:
    own = _read_uses(connection, model).get(station, _Use())
    if own.is_outdated or own.was_active:
        return own.is_outdated
    return comes_from_other_settings(connection, config, station, model)


def comes_from_other_settings(
    connection: sqlite3.Connection, config: LineConfig, station: str, model: str
) -> bool:
    """A station whose settings are no longer in use may be this one under its earlier name.

    One that still has them may share its model, which may have learned from both cameras.
    """
    recorded, uses = camera_values.read_recorded(connection), _read_uses(connection, model)
    present = camera_values.read_present(connection, config)
    # A station that reads a folder for a while goes back to the settings on record.
    if (own := (recorded | present).get(station)) is None:
        return False
    in_use = {name: present[name] for name in present.keys() & uses.keys()} | {station: own}
    doubt = False
    for other, use in uses.items():
        if other == station or other not in recorded:
            continue
        alike = [
            name
            for name, settings in in_use.items()
            if camera_values.are_alike(name, settings, other, recorded[other])
        ]
        if station in alike and use.was_active and not use.is_outdated:
            return False
        doubt |= use.is_outdated or not alike
    return doubt


def _read_uses(connection: sqlite3.Connection, model: str) -> dict[str, _Use]:
    slots = map(Slot._make, connection.execute("SELECT recipe, station FROM slots"))
    stations = {
        subject: slot.station
        for slot in slots
        for subject in (registry.subject(slot), camera_values.subject(slot.station))
    }
    query = """SELECT number, action, subject, after FROM audit
        WHERE action = ? OR (instr(after, ?) AND action NOT LIKE '%refused') ORDER BY number"""
    uses: dict[str, _Use] = {}
    for number, action, subject, after in connection.execute(query, [camera_values.ACTION, model]):
        if (station := stations.get(subject)) is None:
            continue
        use = uses.get(station, _Use())
        if action == camera_values.ACTION:
            if station in uses:
                uses[station] = use._replace(is_outdated=True)
        elif action in registry.RISK_ACTIONS:
            if RISK in registry.risk_entry(number, action, after).risks:
                uses[station] = use._replace(is_outdated=action != registry.CONFIRMED)
        else:
            uses[station] = use._replace(was_active=use.was_active or action in _ACTIVATIONS)
    return uses
