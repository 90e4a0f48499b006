"""Supervises the stations: their processes, and the models that each has ready."""

import asyncio
from functools import partial

from passline.clock import now_ms
from passline.config.schema import Station
from passline.control.supervisor import Child
from passline.ipc.channel import Requests
from passline.ipc.messages import BatchText, Load, NoContainers, Reply
from passline.ipc.site import Site
from passline.line.core import Line
from passline.line.messages import ActiveModels, Report, SoftTriggerEvent, StationRequest
from passline.store.camera_values import read_camera

LOAD_SECONDS = 60
CAMERA_SECONDS = 40
"""A network camera lets go of a process that has ended only after some seconds."""


class Stations:
    def __init__(self, site: Site, active_models: ActiveModels, line: Line) -> None:
        self._site, self._line = site, line
        self._names = [station.name for station in site.config.station]
        self._held = [self._models(name, active_models) for name in self._names]
        """What each holds now, and loads when it starts again."""
        self._settings = [
            read_camera(site.config.state, one).station for one in site.config.station
        ]
        self._changing = asyncio.Lock()
        self._batch = BatchText(None)
        self.children = [
            Child(
                f"Station {name}",
                "passline.station.process:run_station",
                partial(self._arguments, index),
                partial(self._set_ready, index),
                partial(self._hear, index),
            )
            for index, name in enumerate(self._names)
        ]
        self._requests = [Requests(child.send) for child in self.children]

    @property
    def starting_order(self) -> tuple[list[Child], list[Child]]:
        """Those with a camera of their own, and then those that borrow one of these."""
        pairs = list(zip(self.children, self._settings, strict=True))
        borrowers = [child for child, station in pairs if station.camera.owner]
        return [child for child in self.children if child not in borrowers], borrowers

    @property
    def down(self) -> frozenset[str]:
        pairs = zip(self._names, self.children, strict=True)
        return frozenset(name for name, child in pairs if not child.ready)

    @property
    def reasons(self) -> dict[str, str]:
        pairs = zip(self._names, self.children, strict=True)
        return {name: child.reason for name, child in pairs if child.reason}

    @property
    def held(self) -> frozenset[str]:
        return frozenset().union(*self._held)

    def send(self, station: int, request: StationRequest) -> None:
        self.children[station].send(request)

    async def change(self, active_models: ActiveModels, adopt: bool) -> str | None:
        """Have the models loaded, and active if `adopt`. Gives what went wrong, if anything."""
        async with self._changing:
            for index, name in enumerate(self._names):
                if not (wanted := self._models(name, active_models)) <= self._held[index]:
                    wanted |= {model_ref.model for model_ref in self._line.models_needed(name)}
                    if failure := await self._load(index, wanted - {""}):
                        return f"Station {name} could not load it: {failure}"
            if adopt:
                self._line.adopt(self._site.config.plans(active_models), now_ms())
            return None

    def set_batch(self, batch: BatchText) -> None:
        if batch != self._batch:
            self._batch = batch
            for child in self.children:
                child.send(batch)

    def allow_previews(self) -> None:
        for child in self.children:
            if child.ready:
                child.send(NoContainers(now_ms()))

    async def set_camera(self, settings: Station) -> str | None:
        """By a new process, so that no frame outlasts its settings. Gives what went wrong."""
        index = self._names.index(settings.name)
        async with self._changing:
            if (before := self._settings[index]) == settings:
                return None
            # Those under way have a plan whose model was made for the earlier settings.
            self._line.stop(now_ms())
            self._settings[index] = settings
            if failure := await self.children[index].restart(CAMERA_SECONDS):
                self._settings[index] = before
                await self.children[index].restart(CAMERA_SECONDS)
            for child, other in zip(self.children, self._settings, strict=True):
                if other.camera.owner == settings.name:
                    await child.restart(0)  # no one needs to wait for it
            return failure

    async def _load(self, station: int, models: frozenset[str]) -> str | None:
        if not self.children[station].ready:
            return "it is out of service."
        self._held[station] &= models
        request, late = partial(Load, models=models), f"it took over {LOAD_SECONDS} s."
        failure = await self._requests[station].ask(request, LOAD_SECONDS, late)
        if failure is None:
            self._held[station] = models
        return failure

    def _arguments(self, station: int) -> tuple[object, ...]:
        config = self._site.config.model_copy(update={"station": list(self._settings)})
        return self._site._replace(config=config), station, self._held[station]

    def _set_ready(self, station: int, ready: bool) -> None:
        self.children[station].send(self._batch)  # before its first request
        self._line.set_station_ready(station, ready, now_ms())
        if not ready:
            self._requests[station].fail_all("it went out of service.")

    def _hear(self, station: int, message: object) -> None:
        match message:
            case Report():
                self._line.report(station, message, now_ms())
            case SoftTriggerEvent():
                self._line.count_soft_trigger()
            case Reply():
                self._requests[station].reply(*message)

    @staticmethod
    def _models(station: str, active_models: ActiveModels) -> frozenset[str]:
        return frozenset(
            model_ref.model for slot, model_ref in active_models.items() if slot.station == station
        ) - {""}
