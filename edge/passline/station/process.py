"""A station's process. Results go to control, and the pictures worth keeping to the image process.

One thread exposes and others inspect, so that a slow model never makes the next exposure late.
"""

import gc
import itertools
import logging
import sys
import threading
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import cv2

from passline.cameras.frozen import overrule
from passline.causes import Cause
from passline.clock import now_ms
from passline.config.schema import Station
from passline.errors import PasslineError
from passline.ipc.channel import Channel
from passline.ipc.child import HEARTBEAT_MS, Heartbeat
from passline.ipc.messages import Load, Reply
from passline.ipc.site import Site
from passline.line.messages import (
    BatchCheck,
    LookRequest,
    ModelNotice,
    ReinspectRequest,
    Report,
    Slot,
    StationResult,
)
from passline.model.limits import limits_of
from passline.model.model import Model
from passline.priority import (
    CAMERA_PRIORITY,
    INSPECTION_PRIORITY,
    RealTime,
    core_count,
    station_share,
)
from passline.station.exposures import Exposures, Shot
from passline.station.frame_sender import FrameSender
from passline.station.shared_camera import camera_opener
from passline.station.workers import Workers
from passline.store.model_store import ModelStore

log = logging.getLogger(__name__)


class ModelCache:
    def __init__(self, channel: Channel, model_store: ModelStore, wanted: frozenset[str]) -> None:
        self._channel, self._model_store = channel, model_store
        self._loader = ThreadPoolExecutor(1)
        self.models: dict[str, Model] = {}
        self._retired: list[Model] = []
        self._hold(wanted)

    def free_retired(self) -> None:
        """Just after a verdict, since freeing 100 MiB holds the GIL for some 10 ms."""
        self._retired = []

    def load(self, order: Load) -> None:
        self._loader.submit(self._load, order)

    def _load(self, order: Load) -> None:
        failure = None
        try:
            self._hold(order.models)
        except (PasslineError, MemoryError) as error:
            failure = str(error) or "it is out of memory."
        with suppress(ConnectionError):
            self._channel.send(Reply(order.request, failure))

    def _hold(self, wanted: frozenset[str]) -> None:
        """Loading runs the self-test, which also warms a model up."""
        held = self.models
        self.models = {name: held.get(name) or self._model_store.load(name) for name in wanted}
        self._retired = [held.pop(name) for name in held.keys() - wanted]


MAX_WAITING_FRAMES = 16
STALE_MS = 150
"""Under overload, a frame that has waited this long gives way to those behind it."""
HUNG_MS = 3000
"""A station with a hung worker is not silent while its other workers report, so it ends itself."""
GUESSES_KEPT = 3
"""Frames from a stream, which the edge may want judged again by another model."""


def run_station(channel: Channel, site: Site, index: int, models: frozenset[str]) -> None:
    cv2.setNumThreads(1)  # a pool would compete with the link for cores
    sys.setswitchinterval(0.0005)
    station = site.config.station[index]
    try:
        model_cache = ModelCache(channel, site.model_store, models)
        frame_sender = FrameSender(site, station.name)
        real_time = RealTime(site.config.realtime, station_share(len(site.config.station)))
        inspector = Inspector(channel, station, model_cache, frame_sender, real_time)
        frame_sender.start()
        opener = camera_opener(site, station, real_time)
        gc.freeze()
        real_time.go_first(CAMERA_PRIORITY)
        preview = frame_sender.preview
        Exposures(channel, station, inspector.submit, model_cache.load, preview).run(opener)
    except PasslineError as error:
        raise type(error)(f"station '{station.name}': {error}") from error


class Inspector:
    """Reports on frames that were asked for may leave in any order, since each is needed.

    Those on a stream leave in the order of their frames. A stream may show a container once too
    often, and the accept for the extra frame must not settle it ahead of a reject for the first.
    """

    def __init__(
        self,
        channel: Channel,
        station: Station,
        model_cache: ModelCache,
        frame_sender: FrameSender,
        real_time: RealTime | None = None,
    ) -> None:
        self._channel, self._name, self._model_cache = channel, station.name, model_cache
        self._frame_sender = frame_sender
        # The pictures of one container may come much quicker than they are inspected.
        more, count = station.pictures - 1, station.workers or core_count()
        self._stale_ms = STALE_MS * station.pictures
        prepare = partial((real_time or RealTime()).go_first, INSPECTION_PRIORITY)
        self._workers = Workers(count, MAX_WAITING_FRAMES + more, prepare)
        # Frames come less than once a microsecond, so no later start repeats a key.
        self._keys = itertools.count(time.time_ns() // 1000)
        self._guessed: deque[tuple[int, Shot]] = deque(maxlen=GUESSES_KEPT + more + count - 1)
        self._reporting = threading.Lock()
        """A frame's second verdict must not overtake its first on the way to the archive."""
        self._last_of_stream: threading.Event | None = None
        """Set once that frame has been reported."""

    def submit(self, work: Shot | ReinspectRequest | Heartbeat) -> None:
        match work:
            case Shot(_, LookRequest()):
                self._workers.submit(partial(self._look, work))
            case Shot(_, ModelNotice()):
                before, reported = self._last_of_stream, threading.Event()
                job = partial(self._report_in_turn, work, next(self._keys), before, reported)
                if self._workers.submit(job):
                    self._last_of_stream = reported
            case Shot():
                self._workers.submit(partial(self._report, work, next(self._keys)))
            case ReinspectRequest():
                self._workers.submit(partial(self._reinspect, work))
            case Heartbeat() if self._workers.longest_job_ms < HEARTBEAT_MS:
                self._channel.send(work)  # none while a worker hangs, so that the station restarts
            case Heartbeat() if self._workers.longest_job_ms > HUNG_MS:
                raise PasslineError("the inspection of a frame has not ended.")

    def _look(self, shot: Shot) -> None:
        """It belongs to no container, so it is neither archived nor captured."""
        exposure = shot.frame.earliest, shot.frame.latest
        self._channel.send(
            Report(self._inspect(shot, 0), shot.request.model_ref, exposure, look=True)
        )

    def _reinspect(self, request: ReinspectRequest) -> None:
        with self._reporting:
            shot = dict(self._guessed).get(request.frame)
        if shot:
            self._report(shot._replace(request=request), request.frame)
        else:
            self._channel.send(
                Report(StationResult(Cause.NO_FRAME), request.model_ref, None, request.container_id)
            )

    def _report_in_turn(
        self, shot: Shot, key: int, before: threading.Event | None, reported: threading.Event
    ) -> None:
        self._report(shot, key, before)
        reported.set()

    def _report(self, shot: Shot, key: int, before: threading.Event | None = None) -> None:
        frame, request = shot.frame, shot.request
        result, exposure = self._inspect(shot, key), (frame.earliest, frame.latest)
        if before:
            before.wait()
        container_id = (
            None if isinstance(request, ModelNotice | LookRequest) else request.container_id
        )
        slot = Slot(request.recipe, self._name)
        with self._reporting:
            if isinstance(request, ModelNotice):
                self._guessed.append((key, shot))
            self._channel.send(Report(result, request.model_ref, exposure, container_id))
            self._frame_sender.offer(frame.image, slot, request.model_ref, result, frame.latest)
        self._model_cache.free_retired()

    def _inspect(self, shot: Shot, key: int) -> StationResult:
        if now_ms() - shot.frame.latest > self._stale_ms and self._workers.waiting > 1:
            return StationResult(Cause.LATE, frame=key)
        model, threshold, blocked = shot.request.model_ref
        if not model:
            return StationResult(shot.freeze or Cause.NO_MODEL, frame=key)
        try:
            judge = self._model_cache.models[model]
            inspection = judge.inspect(shot.frame.image, threshold, batch_text=shot.batch_text)
        except Exception:  # one frame's failure costs one container, not the station
            log.exception("Inspecting a frame failed")
            return StationResult(Cause.INSPECTION_ERROR, frame=key)
        cause = overrule(inspection.cause, Cause.MODEL_BLOCKED if blocked else shot.freeze)
        model_rejects = inspection.score >= (
            judge.card.threshold if threshold is None else threshold
        )
        objectors = len({breach.gauge for breach in inspection.breaches}) + model_rejects
        batch, batch_gauge = shot.batch_text, judge.card.gauges and judge.card.gauges.batch_gauge
        return StationResult(
            cause,
            inspection.score,
            inspection.kind,
            inspection.measurements,
            inspection.brightness,
            inspection.focus,
            key,
            limits_of(judge.card) if cause <= Cause.DEFECT else (),
            inspection.reason if cause is Cause.DEFECT and inspection.breaches else None,
            other_doubts=objectors > 1,
            batch_check=BatchCheck(batch_gauge, batch) if batch_gauge and batch else None,
        )
