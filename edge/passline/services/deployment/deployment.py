"""Deployment: push, shadow, promote, roll back, and set a threshold or limits on a running line."""

import asyncio
import hashlib
import json
import logging
import math
import time
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Awaitable,
    Callable,
    Collection,
    Iterable,
    Mapping,
)
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from passline.config.speed import with_workers
from passline.errors import CheckFailedError, InputError, PasslineError, find_station
from passline.ipc.site import Site
from passline.line.messages import ActiveModels, LimitChanges, ModelRef, Outcome, Slot
from passline.priority import core_count
from passline.services.control_client import ControlClient
from passline.services.deployment import Answer
from passline.services.deployment.blindness import BlindnessCheck
from passline.services.deployment.camera_change import block_models
from passline.services.deployment.change import NOTHING_SEEN, Change, Seen, receive
from passline.services.deployment.inbox import Inbox
from passline.services.deployment.registry_sync import BLOCKED, RegistrySync
from passline.services.deployment.time_budget import Budget, TimeBudgets, write_line_rates
from passline.services.deployment.validation.validator import (
    NewLimits,
    ValidationRequest,
    Validator,
    request_for,
)
from passline.services.deployment.validation_set import ValidationSet
from passline.services.image_client import ImageClient
from passline.snapshot import NO_MODEL, Comparison, ModelFacts, ModelStatus, Snapshot
from passline.store import audit, registry
from passline.store.active_models import THRESHOLD_IS_SIGNED, require_allowed
from passline.store.actor import Actor
from passline.store.model_store import plain_name
from passline.store.registry import ModelHistory, RiskEntry, Risks, in_sentences, subject
from passline.text import short_hash, translatable

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
RETRY_SECONDS = 5
KEEP_PICTURES_SECONDS = 20
MAX_ARRIVING = 8
YOU_CONFIRMED = translatable("You confirmed this:")
LIMITS_ARE_SIGNED = translatable(
    "This line takes only signed models, and a model's limits are part of what was signed. "
    "Change them with `passline limits --model`, and sign the new file."
)


class Deployment:
    """Each change takes the role quality and is audited. A refusal is an `Answer`, not an error."""

    def __init__(
        self,
        site: Site,
        edge: ControlClient,
        image_client: ImageClient,
        snapshot: Callable[[], Snapshot],
    ) -> None:
        self._config, self._store = site.config, site.model_store
        self._image_client, self._snapshot = image_client, snapshot
        self._budgets = TimeBudgets(with_workers(site.config, core_count()))
        self._pictures = ValidationSet(site.config.state)
        # Two, so that a pushed file that hangs holds up no rollback and no threshold.
        self._for_new, self._for_stored = Validator(site.config.push), Validator(site.config.push)
        self._blindness = BlindnessCheck(site.config, self._store, self._in_use, self._block)
        self._sync = RegistrySync(site, edge, image_client, self._budgets)
        self._lock = asyncio.Lock()
        """Held around all that reads or changes the histories."""
        self._camera_changes = 0
        self._arriving: set[Path] = set()
        self._under_way: set[asyncio.Future[Answer]] = set()

    @property
    def model_statuses(self) -> Mapping[Slot, ModelStatus]:
        """Empty until the registry has been read, a moment after the start."""
        if not (doubts := self._blindness.doubts):
            return self._sync.statuses
        return {
            slot: status._replace(refusal=status.refusal or doubts.get(slot, ""))
            for slot, status in self._sync.statuses.items()
        }

    async def run(self) -> None:
        jobs = [
            self._follow_line_rate(),
            self._keep_house(),
            self._blindness.run(),
            self._keep_pictures(),
        ]
        if self._config.push.inbox:
            jobs.append(
                Inbox(self._config, self, lambda: self._snapshot().status is not None).run()
            )
        try:
            await asyncio.gather(*jobs)
        finally:
            await self._for_new.rest(at_once=True)
            await self._for_stored.rest(at_once=True)

    def take(self, containers: Iterable[Outcome]) -> None:
        for outcome in containers:
            self._blindness.take(outcome)
            if outcome.origin.is_test:
                self._pictures.note_test_container(outcome)

    def slot(self, station: str | None, recipe: int | None) -> Slot:
        """By default the only station and the recipe in use. `InputError` names the choices."""
        names = [one.name for one in self._config.station]
        if not station and len(names) > 1:
            raise InputError(f"Name the station: {', '.join(names)}.")
        name = find_station(station or names[0], names)
        recipes = self._config.recipe_numbers
        choices = ", ".join(map(str, recipes))
        if recipe is None:
            status = self._snapshot().status
            recipe = recipes[0] if len(recipes) == 1 else status and status.edge.active_recipe
            if not recipe:
                raise InputError(f"No recipe is in use just now. Name one: {choices}.")
        if recipe not in recipes:
            raise InputError(f"line.toml has no recipe {recipe}. Use one of: {choices}.")
        return Slot(recipe, name)

    async def push(
        self,
        slot: Slot,
        name: str,
        content: AsyncIterable[bytes],
        actor: Actor,
        seen: Seen = NOTHING_SEEN,
        *,
        shadow: bool = False,
        new_product: bool = False,
    ) -> Answer:
        """With `new_product`, it may reject what the station has been accepting."""
        change = Change(
            slot, actor, "push", seen, plain_name(name), new_product=new_product, is_new_model=True
        )
        return await self._answer(change, self._push(change, content, shadow))

    async def promote(self, slot: Slot, actor: Actor, seen: Seen = NOTHING_SEEN) -> Answer:
        change = Change(slot, actor, "promotion", seen, is_new_model=True)

        def promoted(history: ModelHistory) -> ModelHistory:
            return self._with_active(history, ModelRef(change.hold_to(change.shadow_in(history))))

        return await self._answer(change, self._activate(change, "model promoted", promoted))

    async def roll_back(self, slot: Slot, actor: Actor, seen: Seen = NOTHING_SEEN) -> Answer:
        """Each one goes a model further back. None goes forward again."""
        change = Change(slot, actor, "rollback", seen)

        def rolled_back(history: ModelHistory) -> ModelHistory:
            change.require_meant("active", history.model_ref.model)
            if not history.model_refs[1:]:
                raise CheckFailedError(
                    translatable("There is no earlier model for {where}.").format(
                        where=subject(slot)
                    )
                )
            return history.rolled_back(time.time())

        async def work() -> str:
            summary = await self._activate(change, "model rolled back", rolled_back)
            further = [*map(self._named, self._sync.histories[slot].model_refs[1:2]), "nothing"][0]
            return f"{summary} " + translatable(
                "Another rollback would bring back {model}."
            ).format(model=further)

        return await self._answer(change, work())

    async def set_threshold(
        self, slot: Slot, threshold: float | None, actor: Actor, seen: Seen = NOTHING_SEEN
    ) -> Answer:
        """None brings the model's own back."""
        what = "its own" if threshold is None else f"{threshold}"
        change = Change(slot, actor, "threshold", seen, what)

        def changed(history: ModelHistory) -> ModelHistory:
            change.require_meant("active", history.model_ref.model)
            if not history.model_ref.model:
                raise CheckFailedError(
                    translatable("There is no model at {where} yet.").format(where=subject(slot))
                )
            change.hold_to(history.model_ref.model)  # a number is for one model alone
            if threshold is not None and not math.isfinite(threshold):
                raise InputError(f"A threshold must be a finite number, not {threshold}.")
            if threshold is not None and self._store.trusted_keys:
                raise CheckFailedError(THRESHOLD_IS_SIGNED)
            return self._with_active(history, ModelRef(history.model_ref.model, threshold))

        return await self._answer(change, self._activate(change, "threshold set", changed))

    async def set_limits(
        self, slot: Slot, limits: LimitChanges, actor: Actor, seen: Seen = NOTHING_SEEN
    ) -> Answer:
        """They give a new model file, so that the records show it and a rollback undoes it."""
        change = Change(slot, actor, "limits", seen, json.dumps(limits))

        def active_in(history: ModelHistory) -> ModelRef:
            change.require_meant("active", history.model_ref.model)
            model = change.hold_to(history.model_ref.model)  # the new file is made from this one
            if not (facts := self._sync.facts.get(model)) or not facts.gauges:
                raise CheckFailedError(
                    translatable("No active model has gauges at {where}.").format(
                        where=subject(slot)
                    )
                )
            if self._store.trusted_keys:
                raise CheckFailedError(LIMITS_ARE_SIGNED)
            if history.model_ref.blocked:  # a new file would escape the block
                remedy = translatable("End that before you change a limit.")
                raise CheckFailedError(f"{BLOCKED} {remedy}")
            return history.model_ref

        async def work() -> str:
            async with self._lock:
                old = self._sync.facts[active_in(await self._sync.read_history(slot)).model]
            async with self._arrival(change) as partial:
                change.name = old.name
                new = await self._write_with_limits(old, NewLimits(limits, partial))
                summary = await self._activate(
                    change,
                    "limits set",
                    lambda now: self._with_active(now, active_in(now)._replace(model=new)),
                )
            changed = (one for one in self._sync.facts[new].gauges if one.name in limits)
            return " ".join([*(f"{one.in_words}." for one in changed), summary])

        return await self._answer(change, work())

    async def end_shadow(self, slot: Slot, actor: Actor, seen: Seen = NOTHING_SEEN) -> Answer:
        change = Change(slot, actor, "end of shadow", seen)

        async def work() -> str:
            async with self._lock:
                history = await self._sync.read_history(slot)
                change.sha256 = change.shadow_in(history)
                await self._sync.apply(slot, history._replace(shadow=None), "shadow ended", actor)
            named = self._named(ModelRef(change.sha256))
            return translatable("{model} no longer runs in shadow at {where}.").format(
                model=named, where=subject(slot)
            )

        return await self._answer(change, work())

    def budget(self, slot: Slot) -> Budget:
        """The time that a new model may take for a frame."""
        return self._budgets.budget(slot)

    @asynccontextmanager
    async def changing_camera(self, stations: Collection[str], actor: Actor) -> AsyncIterator[None]:
        """First blocks the stations' models."""
        async with self._lock:
            await self._sync.settle()
            self._camera_changes += 1
            self._sync.read_again()
            await self._sync.write(lambda connection: block_models(connection, stations, actor))
            await self._sync.settle()
            yield

    async def refuse(self, action: str, where: str, what: str, why: str, actor: Actor) -> Answer:
        log.warning("%s: %s: %s", where, action, why)
        after = f"{what}: {why}" if what else why
        try:
            await self._sync.write(lambda db: audit.append(db, actor, action, where, "", after))
        except PasslineError as error:
            log.error("That could not be audited: %s", error)
        return Answer(False, f"Refused: {why}", [])

    async def _answer(self, change: Change, work: Awaitable[str]) -> Answer:
        """It runs to its end even if the caller goes away, so no change is left half made."""
        task = asyncio.ensure_future(self._conclude(change, work))
        self._under_way.add(task)
        task.add_done_callback(self._under_way.discard)
        return await asyncio.shield(task)

    async def _conclude(self, change: Change, work: Awaitable[str]) -> Answer:
        try:
            summary = await work
            log.info("%s", summary)
            return Answer(True, summary, change.checks, change.sha256)
        except PasslineError as error:
            why = str(error)
        except OSError as error:
            why = f"{self._store.folder} cannot be written: {error.strerror}."
        what, action = f"{change.what} {change.sha256}".strip(), f"{change.verb} refused"
        answer = await self.refuse(action, subject(change.slot), what, why, change.actor)
        return answer._replace(checks=change.checks, sha256=change.sha256, confirm=change.code)

    @asynccontextmanager
    async def _arrival(self, change: Change) -> AsyncIterator[Path]:
        """A place for its new file, which is cleared unless the file is stored."""
        partial = change.upload = await asyncio.to_thread(self._store.new_partial)
        if len(self._arriving) >= MAX_ARRIVING:
            raise CheckFailedError(f"{MAX_ARRIVING} pushes are under way. Try again after them.")
        self._arriving.add(partial)
        try:
            yield partial
        finally:
            self._arriving.discard(partial)
            with suppress(OSError):
                await asyncio.to_thread(partial.unlink)

    async def _write_with_limits(self, model: ModelFacts, new: NewLimits) -> str:
        """Gives the new file's SHA-256."""
        _, file = await asyncio.to_thread(self._store.read, model.sha256)
        request = ValidationRequest(
            file=file, name=model.name, candidate=ModelRef(model.sha256), new_limits=new
        )
        if refusal := (await self._for_stored.validate(request)).refusal:
            raise CheckFailedError(refusal)
        return await asyncio.to_thread(lambda: hashlib.sha256(new.output.read_bytes()).hexdigest())

    async def _push(self, change: Change, content: AsyncIterable[bytes], shadow: bool) -> str:
        async with self._arrival(change) as partial:
            most = self._config.push.max_file_mib
            change.sha256 = await receive(content, partial, change.what, most)
            model_ref = ModelRef(change.sha256)
            if shadow:
                return await self._start_shadow(change, partial, model_ref)
            action = "new product pushed" if change.new_product else "model pushed"
            return await self._activate(
                change, action, lambda now: self._with_active(now, model_ref)
            )

    async def _activate(
        self, change: Change, action: str, edit: Callable[[ModelHistory], ModelHistory]
    ) -> str:
        """The only way to another model or threshold, so none avoids the validation."""
        slot, where = change.slot, subject(change.slot)
        while True:
            async with self._lock:
                history, camera = await self._sync.read_history(slot), self._camera_changes
            change.require_unchanged(history)
            active, candidate = history.model_ref, edit(history).model_ref
            risks = await self._validate(change, candidate, active)
            if risks and candidate != active:
                change.require_confirmation(active, candidate, risks)
            async with self._lock:
                history = await self._sync.read_history(slot)
                new = edit(history)
                if (history.model_ref, new.model_ref) != (active, candidate):
                    continue  # another change came first, so the comparison is out of date
                if camera != self._camera_changes:
                    continue
                if change.upload:
                    await asyncio.to_thread(self._store.put, change.upload, candidate.model)
                if candidate == active:
                    await self._sync.settle()
                    return translatable("{model} was already active at {where}.").format(
                        model=self._named(active), where=where
                    )
                # A user's choice also settles a refused line.toml, which must not undo it later.
                new = new._replace(configured=self._sync.line_toml[slot])
                confirmed = RiskEntry(registry.CONFIRMED, candidate, risks) if risks else None
                compared = self._image_client.comparisons.get(slot) if new.shadow else None
                await self._sync.apply(slot, new, action, change.actor, confirmed)
            done = translatable("{model} is active at {where}, after {earlier}.").format(
                model=self._named(candidate), where=where, earlier=self._named(active)
            )
            done += f" {_comparison_ended(compared)}" if compared else ""
            return f"{done} {YOU_CONFIRMED} {in_sentences(risks)}" if risks else done

    async def _validate(
        self, change: Change, candidate: ModelRef, active: ModelRef, shadow: bool = False
    ) -> Risks:
        """Outside the lock, so that a model that hangs holds up no other change."""
        change.sha256, name = candidate.model, change.name or change.what
        if not change.upload:
            await asyncio.to_thread(require_allowed, candidate, self._store)
            known = self._sync.facts.get(candidate.model)
            name = known.name if known else short_hash(candidate.model)
        request = await asyncio.to_thread(
            request_for,
            self._config,
            self._store,
            self._pictures,
            change.slot,
            name,
            candidate,
            active,
            recorded=self._sync.facts.get(active.model),
            upload=change.upload,
            budget=self._budgets.budget(change.slot) if change.is_new_model else None,
            replaces_training=change.is_new_model,
            new_product=change.new_product,
            shadow=shadow,
        )
        result = await (self._for_new if change.verb == "push" else self._for_stored).validate(
            request
        )
        change.checks = result.checks
        if result.refusal or not result.facts:
            raise CheckFailedError(result.refusal)
        self._sync.facts.setdefault(candidate.model, result.facts)
        return result.risks

    async def _start_shadow(self, change: Change, upload: Path, model_ref: ModelRef) -> str:
        """It decides nothing, so its risks wait for its promotion."""
        slot, where = change.slot, subject(change.slot)
        async with self._lock:
            active = (await self._sync.read_history(slot)).model_ref
        risks = await self._validate(change, model_ref, active, shadow=True)
        async with self._lock:
            history = await self._sync.read_history(slot)
            if model_ref.model == history.model_ref.model:
                raise CheckFailedError(
                    translatable("{name} is the active model at {where}.").format(
                        name=change.what, where=where
                    )
                )
            await asyncio.to_thread(self._store.put, upload, model_ref.model)
            new = history._replace(shadow=model_ref.model)
            await self._sync.apply(slot, new, "shadow started", change.actor)
        done = translatable("{model} runs in shadow at {where}.").format(
            model=self._named(model_ref), where=where
        )
        meanwhile = translatable("{model} still decides.").format(model=self._named(active))
        if not active.model or active.blocked:
            meanwhile = translatable("Every container is still rejected.")
        later = translatable("Its promotion will need a confirmation.")
        needs = f" {later} {in_sentences(risks)}" if risks else ""
        return f"{done} {meanwhile}{needs}"

    async def _block(self, slot: Slot, model_ref: ModelRef, risks: Risks) -> None:
        """The station stops accepting first. That must not wait for a disk that may be full."""
        async with self._lock:
            if self._sync.histories[slot].model_ref == model_ref:
                log.error("%s: %s %s", subject(slot), BLOCKED, in_sentences(risks))
                await self._sync.block(slot, risks)

    def _with_active(self, history: ModelHistory, model_ref: ModelRef) -> ModelHistory:
        return history.with_active(model_ref, self._config.push.history, time.time())

    def _named(self, model_ref: ModelRef) -> str:
        facts, short = self._sync.facts.get(model_ref.model), short_hash(model_ref.model)
        if facts is None:
            return short or NO_MODEL.name
        if model_ref.blocked:
            return f"{facts.name} ({short}, blocked)"
        threshold = facts.threshold if model_ref.threshold is None else model_ref.threshold
        return f"{facts.name} ({short}, threshold {threshold:g})"

    # What runs all the time.

    def _in_use(self) -> ActiveModels:
        status = self._snapshot().status
        recipe = status and status.edge.active_recipe
        return {
            slot: one.model_ref
            for slot, one in self._sync.statuses.items()
            if slot.recipe == recipe
        }

    async def _keep_pictures(self) -> None:
        while True:
            await asyncio.sleep(KEEP_PICTURES_SECONDS if self._in_use() else TICK_SECONDS)
            for slot in self._in_use():
                with suppress(PasslineError, OSError):  # a failing disk has its own alarm
                    await asyncio.to_thread(self._pictures.update, slot)

    async def _follow_line_rate(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            self._budgets.follow(self._snapshot().status)

    async def _keep_house(self) -> None:
        trouble = ""
        while True:
            try:
                async with self._lock:
                    await self._sync.settle()
                    await self._sync.prune(self._snapshot().status, self._arriving)
                if rates := self._budgets.unstored():
                    await self._sync.write(lambda connection: write_line_rates(connection, rates))
                    self._budgets.take_stored(rates)
                trouble = ""
            except (PasslineError, OSError) as error:
                if str(error) != trouble:
                    log.error("Models: %s", trouble := str(error))
            await self._for_new.rest()
            await self._for_stored.rest()
            await asyncio.sleep(RETRY_SECONDS if trouble else TICK_SECONDS)


def _comparison_ended(counts: Comparison) -> str:
    return translatable(
        "The comparison with the shadow model starts again from zero. Until now "
        "both accepted {accepted} and rejected {rejected}, the active model alone "
        "rejected {active}, and the shadow model alone {shadow}."
    ).format(
        accepted=counts.both_accept,
        rejected=counts.both_reject,
        active=counts.only_active_rejects,
        shadow=counts.only_shadow_rejects,
    )
