"""Asks the validation process about a model, and holds that process to its time and memory.

They talk in JSON and not by pickle, because that process has run a stranger's file.
"""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil
from pydantic import BaseModel

from passline.clock import now_ms
from passline.config.schema import LineConfig
from passline.config.services import PushSettings
from passline.errors import CheckFailedError
from passline.line.messages import LimitChanges, ModelRef, Slot
from passline.priority import give_way
from passline.services.deployment.camera_change import camera_risks
from passline.services.deployment.time_budget import Budget
from passline.services.deployment.validation_set import Risk, Sample, ValidationSet, few_of
from passline.snapshot import ModelFacts
from passline.store.model_store import ModelStore
from passline.store.registry import Risks, blocks
from passline.text import translatable

NICENESS = 10
WATCH_SECONDS = 0.02
IDLE_MS = 20_000
START_SECONDS = 120
BUSY_FACTOR = 10
"""By the clock, a check may take this many times its processor time."""
MAX_ANSWER_BYTES = 2**20

FAULT_PICTURES = 12


class FaultCount(NamedTuple):
    """How a model has judged pictures to which a gross fault was added."""

    pictures: int = 0
    """Before the faults were added. Each gives up to six."""
    tried: int = 0
    accepted: int = 0
    excess: float = 0
    """How many more it accepted than the limit allows."""
    example: str = ""

    @property
    def is_enough(self) -> bool:
        """Near the limit, a few pictures would leave the answer to chance."""
        clearly_sees = self.pictures >= 3 and self.excess <= -3
        return self.excess >= 4 or clearly_sees or self.pictures >= FAULT_PICTURES

    @property
    def sentence(self) -> str:
        return (
            translatable(
                "It accepts {some} of {count} pictures to which a gross fault was added, such as "
                "{example}."
            )
            if self.example
            else translatable(
                "It accepts {some} of {count} pictures to which a gross fault was added."
            )
        ).format(some=self.accepted, count=self.tried, example=self.example)


class NewLimits(NamedTuple):
    changes: LimitChanges
    output: Path


class ValidationRequest(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    file: Path
    name: str
    candidate: ModelRef
    trusted_keys: list[str] = []
    active: ModelRef | None = None
    active_file: Path | None = None
    recorded: ModelFacts | None = None
    """Of the model that it replaces, for when that one's file cannot be used."""
    samples: list[Sample] = []
    """The newest first."""
    earlier_blocks: list[tuple[float | None, Risks]] = []
    """The thresholds with which this model was blocked here or is outdated, and why."""
    budget: Budget | None = None
    """Without one, its speed is not measured."""
    new_product: bool = False
    pushed: bool = False
    """Only a pushed model is compared with the active one's training photos."""
    replaces_training: bool = False
    """False for a rollback, a threshold and new limits, where the user means the limits."""
    faults: FaultCount | None = None
    """If given, gross faults are the only check, and they are added to this count."""
    new_limits: NewLimits | None = None
    """If given, the file is only written again with them. The services hold no ONNX library."""


class ValidationResult(BaseModel):
    checks: list[str] = []
    """What was found, in sentences."""
    refusal: str | None = None
    """Why it cannot run here. Nobody can overrule this."""
    risks: dict[str, str] = {}
    """Why it should not, by `Risk`. A named user can overrule these."""
    facts: ModelFacts | None = None
    faults: FaultCount = FaultCount()


def request_for(
    config: LineConfig,
    store: ModelStore,
    pictures: ValidationSet,
    slot: Slot,
    name: str,
    candidate: ModelRef,
    active: ModelRef | None,
    *,
    recorded: ModelFacts | None = None,
    upload: Path | None = None,
    budget: Budget | None = None,
    new_product: bool = False,
    replaces_training: bool = True,
    shadow: bool = False,
) -> ValidationRequest:
    """The checks of a change. The file is `upload`, or else in the store. It waits for the disk."""
    active = active if active and active.model else None
    blocked = blocks(pictures.risk_entries(slot)).items()
    # Each change of the camera blocks the active model, so this one has been confirmed since.
    is_confirmed = active and active.model == candidate.model and not active.blocked

    def standing(one: ModelRef, why: Risks) -> Risks:
        is_settled = is_confirmed and one != candidate
        return {k: v for k, v in why.items() if not (is_settled and k == Risk.CAMERA_CHANGED)}

    earlier_blocks = [
        (one.threshold, standing(one, why)) for one, why in blocked if one.model == candidate.model
    ]
    if not is_confirmed and (risks := camera_risks(config, slot, candidate.model)):
        earlier_blocks.append((candidate.threshold, risks))
    return ValidationRequest(
        file=upload or store.read(candidate.model)[1],
        name=name,
        candidate=candidate,
        trusted_keys=list(store.trusted_keys),
        active=active,
        active_file=store.find(active.model) if active else None,
        recorded=recorded,
        samples=few_of(pictures.samples(slot)) if shadow else pictures.samples(slot),
        earlier_blocks=earlier_blocks,
        budget=budget,
        new_product=new_product,
        replaces_training=replaces_training,
        pushed=upload is not None,
    )


class Validator:
    """Its process stays for a while, so that the next change is quick."""

    def __init__(self, settings: PushSettings) -> None:
        self._settings = settings
        self._turn = asyncio.Lock()
        self._process: Process | None = None
        self._used = 0.0

    async def validate(self, request: ValidationRequest) -> ValidationResult:
        async with self._turn:
            try:
                return await self._ask(request)
            except CheckFailedError as error:
                refusal = str(error)
            except (psutil.Error, ConnectionError, ValueError):
                refusal = "it crashed the validation process."
            except OSError as error:
                refusal = f"no process could be started to validate it: {error}."
            except asyncio.CancelledError:
                await self._stop()  # or the next request would get this one's answer
                raise
            finally:
                self._used = now_ms()
            await self._stop()
            return ValidationResult(refusal=f"{request.name}: {refusal}")

    async def rest(self, at_once: bool = False) -> None:
        """Give the memory back, if nothing has come for a while."""
        if not self._turn.locked() and (at_once or now_ms() - self._used >= IDLE_MS):
            await self._stop()

    async def _ask(self, request: ValidationRequest) -> ValidationResult:
        process = self._process
        if process is None or process.returncode is not None:
            process = await self._start()
        assert process.stdin and process.stdout
        started_ms, spent = now_ms(), self._cpu_seconds()
        process.stdin.write(request.model_dump_json().encode() + b"\n")
        answer = asyncio.create_task(process.stdout.readline())
        try:
            while not answer.done():
                await asyncio.wait([answer], timeout=WATCH_SECONDS)
                self._enforce_limits(self._cpu_seconds() - spent, (now_ms() - started_ms) / 1000)
        finally:
            answer.cancel()
        result = ValidationResult.model_validate_json(answer.result())
        if self._memory_mib() > self._settings.max_memory_mib / 2:
            await self._stop()  # what it has kept must not count against the next model
        return result

    async def _start(self) -> Process:
        # -P keeps the working folder's files from being imported.
        command = sys.executable, "-P", "-m", f"{__package__}.worker", str(os.getpid())
        process = self._process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, limit=MAX_ANSWER_BYTES
        )
        give_way(process.pid, NICENESS)
        assert process.stdout
        try:
            pid = int(await asyncio.wait_for(process.stdout.readline(), START_SECONDS))
        except (TimeoutError, ValueError):
            raise CheckFailedError("the validation process did not start. Try again.") from None
        if pid != process.pid:
            give_way(pid, NICENESS)
        self._worker = psutil.Process(pid)
        return process

    async def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    def _enforce_limits(self, cpu_seconds: float, seconds: float) -> None:
        memory, time = self._settings.max_memory_mib, self._settings.max_vetting_seconds
        if self._memory_mib() > memory:
            raise CheckFailedError(f"it needs over {memory} MiB of memory (push.max_memory_mib).")
        if cpu_seconds > time:
            raise CheckFailedError(
                f"it hangs, or is far too slow: validation was stopped after {time:g} s of "
                "processor time (push.max_vetting_seconds)."
            )
        if seconds > max(BUSY_FACTOR * time, START_SECONDS):
            raise CheckFailedError(
                f"validation was not done after {seconds:.0f} s. It hangs, or this PC is too busy."
            )

    def _cpu_seconds(self) -> float:
        times = self._worker.cpu_times()
        return times.user + times.system

    def _memory_mib(self) -> float:
        return float(self._worker.memory_info().rss / 2**20)
