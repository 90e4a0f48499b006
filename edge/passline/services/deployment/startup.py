"""Decides which models are active when an edge starts, before any station does.

What has changed in line.toml is validated like any other change, and is in the audit trail before
its first verdict. From then on the registry alone says what is active.
"""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress

from passline.config.schema import LineConfig
from passline.errors import CheckFailedError, InputError, PasslineError
from passline.line.messages import ActiveModels, ModelRef, Slot
from passline.services.deployment.camera_change import follow_cameras
from passline.services.deployment.registry_sync import BLOCKED
from passline.services.deployment.validation.validator import (
    ValidationResult,
    Validator,
    request_for,
)
from passline.services.deployment.validation_set import Risk, ValidationSet
from passline.snapshot import ModelFacts
from passline.store import registry
from passline.store.active_models import in_line_toml, read_stored, require_allowed, require_usable
from passline.store.camera_values import read_changes
from passline.store.config_audit import LINE_TOML, record_line_toml, record_refusal
from passline.store.model_store import ModelStore, plain_name
from passline.store.registry import Configured, ModelHistory, RiskEntry, in_sentences, subject
from passline.store.site_db import changing, reading
from passline.systemd import notify
from passline.text import short_hash

log = logging.getLogger(__name__)

VALIDATION_MICROSECONDS = 1800 * 10**6
"""What systemd is asked to allow for one model. The validator's own limits end it sooner."""


def activate_at_start(
    config: LineConfig, configured: ActiveModels, store: ModelStore
) -> ActiveModels:
    _follow_cameras(config)
    stored, wanted = read_stored(config, store), in_line_toml(config, configured)
    histories = {
        slot: before._replace(configured=one)
        for slot, one in wanted.items()
        if (before := stored.get(slot))
        and (before.stands_with(one) or before.model_ref[:2] == one.model_ref[:2])
    }
    changes = {slot: one for slot, one in wanted.items() if slot not in histories}
    fallbacks = {
        slot: stored[slot].model_ref
        for slot in changes
        if slot in stored and _is_usable(stored[slot].model_ref, store)
    }
    with reading(config.state) as connection:
        facts = registry.read_facts(connection)
    recorded = {slot: facts.get(one.model_ref.model) for slot, one in stored.items()}
    results = asyncio.run(_validate(config, store, changes, fallbacks, recorded))
    refusals = {}
    for slot, result in results.items():
        why = result.refusal or in_sentences(result.risks)
        if why and slot in fallbacks:
            log.error("%s: line.toml's change is refused. %s", subject(slot), why)
            histories[slot], refusals[slot] = stored[slot], (wanted[slot], why)
        elif result.refusal:
            raise InputError(f"station '{slot.station}': {why}")
        else:
            histories[slot] = _applied(config, slot, stored.get(slot), wanted[slot], why)
    _copy_to_store(store, histories)
    try:
        _record(config, histories, results, refusals)
    except PasslineError as error:  # without a change, a full disk stops nothing
        if wanted.keys() - stored.keys():
            raise CheckFailedError(
                f"No model may inspect before it is in the audit trail, but {error}"
            ) from error
        log.error("The models of the last run stay active, because %s", error)
        histories = stored
    active = {slot: histories[slot].model_ref for slot in wanted}
    for slot, model_ref in active.items():
        require_usable(slot, model_ref, store)
        if not model_ref.model:
            log.warning(
                "%s has no model, so it rejects every container. Train one in the page's "
                "Set-up view, or name your model file in line.toml.",
                subject(slot),
            )
        elif model_ref.blocked:
            log.error("%s: %s The page says why.", subject(slot), BLOCKED)
        elif model_ref[:2] != configured[slot][:2]:
            model = short_hash(model_ref.model)
            log.info("%s: model %s stays as it was set on the line", subject(slot), model)
    return active


def _follow_cameras(config: LineConfig) -> None:
    with reading(config.state) as connection:
        changes = read_changes(connection, config)
    try:
        if changes:
            with changing(config.state) as connection:
                follow_cameras(connection, config, LINE_TOML, time.time())
    except (PasslineError, OSError) as error:
        if any(change.keys for change in changes):  # else a full disk stops nothing
            raise CheckFailedError(
                f"A camera's settings have changed, and that cannot be recorded: {error}"
            ) from error


def _is_usable(model_ref: ModelRef, store: ModelStore) -> bool:
    with suppress(PasslineError):
        require_allowed(model_ref, store)
        return True
    return False


async def _validate(
    config: LineConfig,
    store: ModelStore,
    changes: Mapping[Slot, Configured],
    active: ActiveModels,
    recorded: Mapping[Slot, ModelFacts | None],
) -> dict[Slot, ValidationResult]:
    validator, pictures, results = Validator(config.push), ValidationSet(config.state), {}
    try:
        for slot, (name, model_ref) in changes.items():
            if not model_ref.model:
                results[slot] = ValidationResult()
                continue
            notify(f"EXTEND_TIMEOUT_USEC={VALIDATION_MICROSECONDS}")
            models = plain_name(name), model_ref, active.get(slot)
            results[slot] = await validator.validate(
                request_for(config, store, pictures, slot, *models, recorded=recorded.get(slot))
            )
    finally:
        await validator.rest(at_once=True)
    return results


def _applied(
    config: LineConfig, slot: Slot, before: ModelHistory | None, wanted: Configured, doubt: str
) -> ModelHistory:
    """With nothing to fall back on, a doubtful model starts blocked, for a user to confirm it."""
    if doubt:
        log.error("%s: every container will be rejected. %s", subject(slot), doubt)
    model_ref = wanted.model_ref._replace(blocked=bool(doubt))
    if before is None:
        return ModelHistory((model_ref,), wanted, time.time())
    if before.model_ref[:2] != before.configured.model_ref[:2]:
        log.warning("%s: line.toml has changed, and replaces what was pushed", subject(slot))
    history = before.with_active(model_ref, config.push.history, time.time())
    return history._replace(configured=wanted)


def _copy_to_store(store: ModelStore, histories: Mapping[Slot, ModelHistory]) -> None:
    for model in {one.model_ref.model for one in histories.values()} & store.configured.keys():
        try:
            store.copy_configured(model)
        except (PasslineError, OSError) as error:
            log.warning("No copy of %s was kept: %s", store.configured[model], error)


def _record(
    config: LineConfig,
    histories: Mapping[Slot, ModelHistory],
    results: Mapping[Slot, ValidationResult],
    refusals: Mapping[Slot, tuple[Configured, str]],
) -> None:
    taken = {slot: result for slot, result in results.items() if slot not in refusals}
    facts = {one.facts.sha256: one.facts for one in taken.values() if one.facts}
    with changing(config.state) as connection:
        record_line_toml(connection, config, histories, registry.read_facts(connection) | facts)
        for slot, result in taken.items():
            if result.risks:
                only_camera = result.risks.keys() == {Risk.CAMERA_CHANGED}
                action = registry.OUTDATED if only_camera else registry.FOUND_BLIND
                entry = RiskEntry(action, histories[slot].model_ref, result.risks)
                registry.write_risks(connection, LINE_TOML, slot, entry)
        for slot, (wanted, why) in refusals.items():
            record_refusal(connection, slot, wanted, why)
