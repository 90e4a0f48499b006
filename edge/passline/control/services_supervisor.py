"""Runs the services and the image process, and holds each outcome until it is stored."""

import asyncio
import pickle
import time
from collections import deque
from contextlib import suppress

from passline.clock import now_ms
from passline.control.stations import Stations
from passline.control.supervisor import Child
from passline.ipc.messages import (
    BatchText,
    ChangeCamera,
    ChangeModels,
    Committed,
    Ping,
    Reply,
    ServiceAlarms,
)
from passline.ipc.site import Site
from passline.line.alarms import Alarm
from passline.line.core import Line
from passline.line.messages import Outcome
from passline.snapshot import Status

MAX_BYTES = 32 * 2**20
"""Past this the oldest lose their rows, though not their counts."""
BYTES_AT_ONCE = 2**17


class Outbox:
    """Outcomes wait as bytes: as objects, they would lengthen the link's garbage collections."""

    def __init__(self) -> None:
        self._number = self._bytes = 0
        self._fresh: list[Outcome] = []
        self._unsent: deque[tuple[int, bytes]] = deque()
        self._unstored: deque[tuple[int, bytes]] = deque()

    def add(self, outcome: Outcome) -> None:
        self._number += 1
        self._fresh.append(outcome._replace(number=self._number, time=time.time()))

    def pack(self) -> None:
        if self._fresh:
            chunk, self._fresh = pickle.dumps(self._fresh, pickle.HIGHEST_PROTOCOL), []
            self._unsent.append((self._number, chunk))
            self._bytes += len(chunk)
        while self._bytes > MAX_BYTES:
            self._bytes -= len((self._unstored or self._unsent).popleft()[1])

    def take(self) -> list[bytes]:
        chunks: list[bytes] = []
        room = BYTES_AT_ONCE
        while self._unsent and room > 0:
            self._unstored.append(self._unsent.popleft())
            chunks.append(self._unstored[-1][1])
            room -= len(chunks[-1])
        return chunks

    def release(self, number: int) -> None:
        while self._unstored and self._unstored[0][0] <= number:
            self._bytes -= len(self._unstored.popleft()[1])

    def send_again(self) -> None:
        self._unsent.extendleft(reversed(self._unstored))
        self._unstored.clear()

    @property
    def empty(self) -> bool:
        return not (self._fresh or self._bytes)


STATUS_SECONDS = 0.1
QUIET_MS = 250
"""Between statuses while nothing happens."""
FLUSH_SECONDS = 8
"""Enough for the services to start, and less than the 10 s after which Docker kills the edge."""
SERVICES_NICENESS = 5
IMAGES_NICENESS = 12


class ServicesSupervisor:
    def __init__(self, site: Site, line: Line, stations: Stations, outbox: Outbox) -> None:
        self._line, self._stations, self._outbox = line, stations, outbox
        self._last_summary: tuple[int, ...] = ()
        self._told = 0.0
        self._changes: set[asyncio.Task[None]] = set()
        self.process = Child(
            "Services",
            "passline.services.process:run_services",
            lambda: (site,),
            self._set_ready,
            self._hear,
            SERVICES_NICENESS,
        )
        self.image_process = Child(
            "Image process",
            "passline.images.process:run_images",
            lambda: (site,),
            lambda _: None,
            niceness=IMAGES_NICENESS,
        )

    def tell(self) -> None:
        line, now = self._line, now_ms()
        self._outbox.pack()
        block = line.show(now)
        summary = block.state, block.alarms, line.plc.passed, line.plc.ejected
        if self._outbox.empty and summary == self._last_summary and now - self._told < QUIET_MS:
            return
        if self.process.ready and self.process.keeping_up:  # so that no outcome is ever dropped
            self._last_summary, self._told = summary, now
            speed, chunks = line.odometer.speed, self._outbox.take()
            down, held = self._stations.down, self._stations.held
            status = Status(time.time(), block, line.plc, line.counters, speed, down, chunks, held)
            arrived = line.arrived and (line.arrived[0], now - line.arrived[1])
            geometry = {Alarm.WRONG_GEOMETRY: " ".join(line.geometry_differences)}
            reasons, details = self._stations.reasons, line.alarms.details | geometry
            self.process.send(status._replace(arrived=arrived, reasons=reasons, details=details))

    async def flush(self) -> None:
        """Before a stop, give the last containers time to reach the disk."""
        with suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_SECONDS):
                while not self._outbox.empty:
                    self.tell()
                    await asyncio.sleep(STATUS_SECONDS)

    def _set_ready(self, ready: bool) -> None:
        self._line.alarms.set(Alarm.PLANT_DOWN, not ready)
        self._outbox.send_again()

    def _hear(self, message: object) -> None:
        match message:
            case Committed():
                self._outbox.release(message.number)
            case BatchText():
                self._line.set_batch(message.text)
                self._stations.set_batch(message)
            case Ping():
                self.process.send(Reply(message.request, None))
                self._last_summary = ()  # so that a status follows soon
            case ServiceAlarms():
                self._line.alarms.set(Alarm.RECORDS, message.records)
                self._line.alarms.process = message.process
            case ChangeModels() | ChangeCamera():
                change = asyncio.create_task(self._change(message))
                self._changes.add(change)
                change.add_done_callback(self._changes.discard)

    async def _change(self, change: ChangeModels | ChangeCamera) -> None:
        if isinstance(change, ChangeCamera):
            failure = await self._stations.set_camera(change.station)
        else:
            failure = await self._stations.change(change.active_models, change.adopt)
        self.process.send(Reply(change.request, failure))
