"""What follows when a camera's settings change, on the page or in line.toml. It waits for the disk.

A model may miss defects in pictures unlike those that it learned from.
"""

import logging
import sqlite3
from collections.abc import Callable, Collection
from functools import partial

from passline.config.schema import LineConfig
from passline.line.messages import ModelRef, Slot
from passline.services.deployment.validation_set import Risk
from passline.store import camera_values, registry
from passline.store.actor import Actor
from passline.store.outdated_models import comes_from_other_settings, is_outdated
from passline.store.site_db import reading
from passline.store.workspace import Workspace
from passline.text import translatable

log = logging.getLogger(__name__)

CAMERA_CHANGED = translatable(
    "The camera's settings were changed after this model came, so it may no longer see defects. "
    "Train again, or confirm that the pictures are like those that it learned from."
)


def follow_cameras(
    connection: sqlite3.Connection, config: LineConfig, actor: Actor, since: float
) -> None:
    """Records the settings in force, and ends the use of all that was made under other ones."""
    for change in camera_values.read_changes(connection, config):
        if change.keys:
            log.warning("Station %s: its camera now has %s.", change.station, change.in_words[1])
            block_models(connection, [change.station], actor)
            for slot in (slot for slot in config.slots if slot.station == change.station):
                Workspace(config.state, slot).set_aside(with_drawing=change.moves_pixels)
        elif change.before is None:  # it may have been given its models while it read a folder
            is_affected = partial(comes_from_other_settings, connection, config, change.station)
            block_models(connection, [change.station], actor, is_affected)
        camera_values.record_change(connection, actor, change, since)


def camera_risks(config: LineConfig, slot: Slot, model: str) -> registry.Risks:
    """Of bringing this model to this slot, from wherever on the line it has been."""
    with reading(config.state) as connection:
        outdated = is_outdated(connection, config, slot.station, model)
    return {Risk.CAMERA_CHANGED: CAMERA_CHANGED} if outdated else {}


def block_models(
    connection: sqlite3.Connection,
    stations: Collection[str],
    actor: Actor,
    is_affected: Callable[[str], bool] = lambda _: True,
) -> None:
    """In all recipes, with all that a rollback or a promotion could bring."""
    for slot, history in registry.read_histories(connection).items():
        if slot.station not in stations:
            continue
        blocks = registry.blocks(registry.read_risks(connection, slot))
        held = [one._replace(blocked=False) for one in history.model_refs]
        for one in dict.fromkeys([*held, ModelRef(history.shadow or "")]):
            risks = blocks.get(one, {})
            if one.model and Risk.CAMERA_CHANGED not in risks and is_affected(one.model):
                risks = {**risks, Risk.CAMERA_CHANGED: CAMERA_CHANGED}
                entry = registry.RiskEntry(registry.OUTDATED, one, risks)
                registry.write_risks(connection, actor, slot, entry)
