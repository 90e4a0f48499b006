"""A real deployment, database, model store, archive and validation process. No edge runs."""

import asyncio
import itertools
import time
from contextlib import closing
from hashlib import sha256
from types import SimpleNamespace

from passline.causes import Cause
from passline.config.file import load_config
from passline.config.services import PictureSettings
from passline.errors import CheckFailedError
from passline.images.archive import Archive, ArchiveEntry
from passline.ipc.messages import FrameInfo
from passline.ipc.site import Site
from passline.line.counters import Counters
from passline.line.messages import Origin, Outcome, Slot, StationResult
from passline.line.tags import EdgeBlock, PlcBlock
from passline.services.deployment.change import Seen
from passline.services.deployment.deployment import Deployment
from passline.services.deployment.startup import activate_at_start
from passline.snapshot import Status
from passline.store import audit
from passline.store.active_models import read_active_models, read_configured
from passline.store.actor import Actor, Role, User
from passline.vision.images import read_image
from tests.edge.deployment.candidates import GOLDEN

SLOT = Slot(1, "finish")
QUALITY = Actor(User("qa", Role.QUALITY), "test", "a reason")
FRAMES = itertools.count(1)
STATION = (
    "[[station]]\nworkers = 1\nname = 'finish'\ncamera = 'folder:photos'\nmodel = 'finish.onnx'\n"
)


def digest(content):
    return sha256(content).hexdigest()


def write_line(folder, more="", model=GOLDEN):
    (folder / "finish.onnx").write_bytes(model)
    (folder / "line.toml").write_text(STATION + more, "utf-8")


def started(folder, active_models=None, decide=read_active_models):
    """What `passline run` would begin with, or has if only its services start again."""
    config = load_config(folder / "line.toml")
    configured, model_store = read_configured(config)
    site = Site(config, "run", configured, model_store, "")
    return site, active_models or decide(config, configured, model_store)


def status(moment, total=0, belt_speed=0.0, recipe=1, held=()):
    counters, block = Counters(total), EdgeBlock(active_recipe=recipe)
    return Status(moment, block, PlcBlock(), counters, belt_speed, frozenset(), [], frozenset(held))


class Rig:
    def __init__(self, runner, folder, active_models=None):
        self._runner, self.folder = runner, folder
        self.site, self.active_models = started(folder, active_models, activate_at_start)
        self.state, self.shadows = self.site.config.state, {}
        self.failures, self.held, self.recipe = [], set(), 1
        self.comparisons = {}
        self.on_step = lambda step: None
        self.deployment = deployment = Deployment(self.site, self, self, self._snapshot)
        self._running = runner.get_loop().create_task(deployment.run())

    def stop(self):
        self._running.cancel()
        self.run(asyncio.wait([self._running]))

    def run(self, coroutine):
        return self._runner.run(coroutine)

    def until(self, condition):
        async def wait():
            async with asyncio.timeout(120):
                while not (value := condition()):
                    assert not self._running.done(), self._running.exception()
                    await asyncio.sleep(0.02)
            return value

        return self.run(wait())

    def push(self, content, name="new.onnx", slot=SLOT, actor=QUALITY, confirm="", **options):
        async def pieces():
            for start in range(0, len(content), 2**16):
                yield content[start : start + 2**16]

        return self.run(
            self.deployment.push(slot, name, pieces(), actor, Seen(confirm=confirm), **options)
        )

    def archive(self, paths, cause=Cause.NONE, score=1.0, report=True):
        """As the active model's verdicts. Gives their frames."""
        frames = [next(FRAMES) for _ in paths]
        with closing(Archive(self.state, PictureSettings(min_free_mb=0))) as archive:
            for frame, path in zip(frames, paths, strict=True):
                caption = FrameInfo(
                    SLOT, frame, 0, time.time(), self.active_models[SLOT], cause, score, None
                )
                archive.keep(ArchiveEntry(caption, read_image(path)))
        self.report(frames if report else [], cause)
        return frames

    def report(self, frames, cause=Cause.NONE, number=1, is_test=False):
        """The verdicts alone, as they come from the control process."""
        plan, origin = self.site.config.plans(self.active_models)[0], Origin(is_test)
        results = (StationResult(cause, frame=frame) for frame in frames)
        self.deployment.take(
            Outcome(1, plan, cause, 0, (one,), 1, origin, number) for one in results
        )

    def set_threshold(self, threshold, actor=QUALITY, confirm=""):
        return self.run(
            self.deployment.set_threshold(SLOT, threshold, actor, Seen(confirm=confirm))
        )

    @property
    def model_status(self):
        return self.deployment.model_statuses[SLOT]

    @property
    def active(self):
        return self.active_models[SLOT].model

    @property
    def trail(self):
        return list(audit.entries(self.state))

    async def prepare(self, active_models):
        self._step("prepare", active_models)

    async def adopt(self, active_models):
        self._step("adopt", active_models)
        self.active_models = active_models
        self.on_step("adopted")

    def _step(self, step, active_models):
        self.on_step(step)
        if self.failures[:1] == [step]:
            raise CheckFailedError(f"The {self.failures.pop(0)} failed.")
        for model in {one.model for one in active_models.values()} - {""}:
            self.site.model_store.read(model)

    def _snapshot(self):
        return SimpleNamespace(status=status(time.time(), recipe=self.recipe, held=self.held))
