"""A station's camera side: exposes on request, or picks frames from a stream, and reconnects."""

import heapq
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from passline.cameras import Camera, CameraLostError, Frame, open_camera
from passline.cameras.frozen import FreezeDetector
from passline.causes import Cause
from passline.clock import now_ms
from passline.config.schema import Station
from passline.ipc.channel import Channel
from passline.ipc.child import HEARTBEAT_MS, Heartbeat, Ready
from passline.ipc.messages import BatchText, Load, NoContainers
from passline.line.messages import (
    LookRequest,
    ModelNotice,
    ReinspectRequest,
    Report,
    SoftTriggerEvent,
    StationRequest,
    StationResult,
    TriggerRequest,
)
from passline.station.preview import Preview
from passline.vision.soft_trigger import SoftTrigger

RECONNECT_SECONDS = 0.5
STREAM_POLL_MS = 50
WIRE_POLL_MS = 10
"""Shorter, since no frame ends the wait while a `LookRequest` is waiting."""
LOOK_STALE_MS = 100
"""An older `LookRequest` is dropped, because a container may be due by now."""
MAX_LEAD_MS = 1
LEAD_STEP_MS = 0.01
"""A trigger is given early by this PC's usual delay. In such steps, a stall hardly changes it."""


class Shot(NamedTuple):
    frame: Frame
    request: StationRequest
    """A `ModelNotice` for a frame from a stream, whose model is then a guess."""
    freeze: Cause = Cause.NONE
    """Why the frame cannot be a new picture."""
    batch_text: str | None = None
    """As it was when the frame was taken."""


class Exposures:
    def __init__(
        self,
        channel: Channel,
        station: Station,
        hand_over: Callable[[Shot | ReinspectRequest | Heartbeat], None],
        load: Callable[[Load], None],
        preview: Preview | None = None,
    ) -> None:
        self._channel = channel
        self._station = station
        self._hand_over, self._load = hand_over, load
        self._preview = preview or Preview()
        self._batch_text: str | None = None
        self._last_heartbeat = self._lead_ms = 0.0
        self._freeze = FreezeDetector(
            station.still_frames, station.pictures, station.pictures_differ
        )
        self._look: LookRequest | None = None

    def run(self, opener: Callable[[Station], Camera] | None = None) -> None:
        """`opener` is for a camera that stations share."""
        serve = (
            self._expose_on_request if self._station.trigger == "software" else self._follow_stream
        )
        while True:
            try:
                with closing((opener or open_camera)(self._station)) as camera:
                    self._receive(0)  # requests from before an outage are void
                    self._channel.send(Ready(True))
                    serve(camera)
            except CameraLostError as error:
                self._channel.send(Ready(False, str(error)))
                time.sleep(RECONNECT_SECONDS)

    def _expose_on_request(self, camera: Camera) -> None:
        waiting: list[tuple[float, int, TriggerRequest]] = []
        while True:
            patience = waiting[0][0] - now_ms() if waiting else HEARTBEAT_MS
            for request in self._next_requests(camera, min(patience, HEARTBEAT_MS)):
                if isinstance(request, TriggerRequest):
                    start = request.at - self._lead_ms
                    heapq.heappush(waiting, (start, request.container_id, request))
            if (look := self._take_look()) and not waiting:
                self._answer_look(camera.look(), look)
            if not waiting:
                self._preview.expose_if_due(camera)
            if waiting and waiting[0][0] <= now_ms():
                _, _, request = heapq.heappop(waiting)
                overtaken = bool(waiting) and waiting[0][0] <= now_ms()
                if frame := None if overtaken else camera.expose(request.container_id):
                    self._submit(frame, request)
                    self._preview.show(frame)
                    self._adjust_lead(frame.earliest - request.at)
                else:
                    missing = StationResult(Cause.NO_FRAME)
                    self._channel.send(
                        Report(missing, request.model_ref, None, request.container_id)
                    )

    def _adjust_lead(self, late_ms: float) -> None:
        # The first of several pictures may be due at once. A lead would then shorten its gap.
        if self._station.pictures == 1:
            lead_ms = self._lead_ms + math.copysign(LEAD_STEP_MS, late_ms)
            self._lead_ms = min(max(lead_ms, 0), MAX_LEAD_MS)

    def _follow_stream(self, camera: Camera) -> None:
        soft = SoftTrigger(self._station.soft_trigger) if self._station.trigger == "soft" else None
        requests = deque[TriggerRequest | ModelNotice](maxlen=8 * self._station.pictures)
        poll_ms = STREAM_POLL_MS if soft else WIRE_POLL_MS
        while True:
            frame = camera.next_frame(poll_ms)
            requests.extend(self._next_requests(camera, 0))
            if frame:
                self._preview.show(frame)
            elif not soft:
                self._preview.expose_if_due(camera)
            if frame is None or (soft and not soft.fires(frame.image)) or not requests:
                if (frame or not soft) and (look := self._take_look()):
                    self._answer_look(frame or camera.look(), look)
                continue
            if self._station.finds_containers:
                self._channel.send(SoftTriggerEvent())
            # A guess: the edge checks it against the container that the frame turns out to show.
            nearest = min(requests, key=lambda request: abs(request.at - frame.latest))
            self._submit(frame, ModelNotice(nearest.at, nearest.recipe, nearest.model_ref))

    def _submit(self, frame: Frame, request: StationRequest) -> None:
        """Checked here, so that a frame which is dropped under overload is remembered too."""
        self._hand_over(Shot(frame, request, self._freeze.check(frame), self._batch_text))

    def _take_look(self) -> LookRequest | None:
        look, self._look = self._look, None
        return look if look and now_ms() - look.at < LOOK_STALE_MS else None

    def _answer_look(self, frame: Frame | None, request: LookRequest) -> None:
        if frame:
            self._submit(frame, request)
        else:
            self._channel.send(
                Report(StationResult(Cause.NO_FRAME), request.model_ref, None, look=True)
            )

    def _next_requests(
        self, camera: Camera, timeout_ms: float
    ) -> list[TriggerRequest | ModelNotice]:
        if now_ms() - self._last_heartbeat >= HEARTBEAT_MS:
            self._last_heartbeat = now_ms()
            camera.idle()
            self._hand_over(Heartbeat())  # by way of the inspector, to prove both alive
        return self._receive(timeout_ms)

    def _receive(self, timeout_ms: float) -> list[TriggerRequest | ModelNotice]:
        requests: list[TriggerRequest | ModelNotice] = []
        for message in self._channel.receive(timeout_ms):
            match message:
                case LookRequest():
                    self._look = message
                case TriggerRequest() | ModelNotice():
                    requests.append(message)
                case ReinspectRequest():
                    self._hand_over(message)
                case NoContainers():
                    self._preview.permit(message.at)
                case BatchText():
                    self._batch_text = message.text
                case Load():
                    self._load(message)
        return requests
