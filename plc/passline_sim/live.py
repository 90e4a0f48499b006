"""The simulated machine in real time, playing the PLC against a real edge over a real link."""

import asyncio
import gc
import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, closing, nullcontext
from dataclasses import dataclass, field
from typing import Any, cast

from passline.clock import now_ms
from passline.config.schema import LineConfig
from passline.config.table import LOOPBACK
from passline.errors import CheckFailedError, InputError
from passline.line.alarms import REMEDIES, Alarm
from passline.line.tags import LAST_ID, BlockT, Codec, EdgeBlock, PlcBlock, WordOrder
from passline.links import open_link
from passline.priority import PLC_PRIORITY, RealTime
from passline_sim.camera import EXPOSE, LOOK, SimulatedPicture, port_and_photos
from passline_sim.faults import LONGEST_FAULT_MS, Fault, FaultPlan
from passline_sim.image_set import ImageSet
from passline_sim.machine import Lens, Machine, Passage, Sight
from passline_sim.summary import RunSummary, summarise
from passline_sim.wire import serial_wire, tcp_wire

FRAME_IN_CONTAINERS = 1.4
"""How wide a picture is, which scales a container's way through a free-running camera's view."""


class Feed(asyncio.DatagramProtocol):
    def __init__(
        self, machine: Machine, index: int, image_set: ImageSet, lag_ms: Callable[[float], float]
    ) -> None:
        self._machine, self._image_set, self._lag_ms = machine, image_set, lag_ms
        self._lens = Lens(machine, index)
        self._camera: Any = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.DatagramTransport, transport)

    def datagram_received(self, data: bytes, addr: Any) -> None:
        self._camera = addr
        if data in (EXPOSE, LOOK):
            # A real belt moves between scans too, and a fast one by much of the camera's view.
            ahead_mm = self._lag_ms(now := now_ms()) * self._machine.belt.speed
            self._deliver(self._lens.expose(now, ahead_mm, look=data == LOOK))

    def step(self) -> None:
        self._deliver(self._lens.unprompted(now_ms()))

    def _deliver(self, sights: list[Sight]) -> None:
        faults = self._machine.faults.active
        delay = 300 * faults.get(Fault.SLOW_STATION, 0)
        if Fault.HUNG_CAMERA in faults and self._machine.random.random() < 0.1:
            sights, delay = [Sight(now_ms(), None)], 100 * LONGEST_FAULT_MS
        for sight in sights if self._camera else []:
            path = self._image_set.photo_of(sight.container, sight.picture)
            picture = SimulatedPicture(
                *(sight.time, str(path), self._shift(sight), delay + sight.delay_ms),
                *(sight.repeats, len(self._image_set.paths) == 1),
            )
            self._transport.sendto(json.dumps(picture).encode(), self._camera)

    def _shift(self, sight: Sight) -> float:
        if sight.container is None:
            return 1
        if self._lens.station.trigger != "soft":
            return 0
        return sight.off_centre_mm / self._machine.belt.geometry.container_mm / FRAME_IN_CONTAINERS


SCAN_MS = 1
MAX_LAG_MS = 4
"""If this process falls further behind the clock, or by a quarter pitch, the belt waits for it."""
OFFLINE_PATIENCE_MS = 60_000
BLOCK_ORDER: WordOrder = "high-first"
"""How the function block packs a UDINT, whatever line.toml says of the wire."""


@dataclass(frozen=True)
class Run:
    containers: int
    rate: float
    seed: int = 0
    faults: Collection[Fault] = ()
    address: str | None = None
    """The PLC's end of the link, if that is not the address in line.toml."""
    inputs: Mapping[str, object] = field(default_factory=dict)
    """Set on the function block."""


class LiveLine:
    """The link's `Port`, at the PLC's end."""

    def __init__(
        self,
        config: LineConfig,
        image_sets: Mapping[int, ImageSet],
        run: Run,
        on_passage: Callable[[Passage], None] = lambda _: None,
    ) -> None:
        self._config, self._image_sets, self._run, self._on_passage = (
            config,
            image_sets,
            run,
            on_passage,
        )
        self.passages: list[Passage] = []
        self.faults = FaultPlan(run.faults, run.seed)
        self.machine = Machine(
            config, run.rate, run.containers, self.faults, run.seed, self._leave, run.inputs
        )
        self._refusal = ""
        self._feeds: list[Feed] = []
        belt = self.machine.belt
        self._scan_ms = min(SCAN_MS, belt.geometry.container_mm / 8 / belt.nominal_speed)
        self._max_lag_ms = min(MAX_LAG_MS, belt.pitch_mm / 4 / belt.nominal_speed)
        self._next_scan = now_ms()
        """The time at which a real belt would be where the last scan left this one."""
        self._waited_ms = self._scanned_ms = 0.0
        if run.faults:
            self.machine.plc.block.TriggerId = LAST_ID - 40  # so that even a short run wraps

    async def play(self, edge: AbstractAsyncContextManager[object] | None = None) -> RunSummary:
        """Run until the belt is empty. `edge` is entered once the wiring is in place."""
        async with AsyncExitStack() as stack:
            for index in self._image_sets:
                await self._open_feed(index, stack)
            settings = self._config.plc
            if self._run.address:
                settings = settings.model_copy(update={"address": self._run.address})
            elif settings.link == "modbus-rtu":
                settings = await stack.enter_async_context(serial_wire(settings, self.faults))
            elif self._run.faults:
                settings = await stack.enter_async_context(tcp_wire(settings, self.faults))
            await stack.enter_async_context(edge or nullcontext())
            await stack.enter_async_context(open_link(settings, self, "plc"))
            stack.enter_context(closing(RealTime(self._config.realtime))).go_first(PLC_PRIORITY)
            await self._keep_time()
        rate = self._run.rate * self._scanned_ms / (self._scanned_ms + self._waited_ms)
        return summarise(self.machine, self.passages, self._image_sets, rate)

    def deliver(self, words: Sequence[int]) -> None:
        self.machine.hear_edge(_reorder(EdgeBlock, words, self._config.plc.word_order, BLOCK_ORDER))

    def collect(self) -> list[int]:
        return _reorder(
            PlcBlock, self.machine.plc.to_edge, BLOCK_ORDER, self._config.plc.word_order
        )

    def refused(self, reason: str, intruder: bool) -> None:
        self._refusal = reason

    async def _open_feed(self, index: int, stack: AsyncExitStack) -> None:
        camera = self._config.station[index].camera
        if camera.kind != "sim":
            return
        port, _ = port_and_photos(camera)
        feed = Feed(self.machine, index, self._image_sets[index], self._lag_ms)
        try:
            transport, _ = await asyncio.get_running_loop().create_datagram_endpoint(
                lambda: feed, (LOOPBACK, port)
            )
        except OSError as error:
            raise InputError(
                f"camera: port {port} is taken. Is another simulator running?"
            ) from error
        stack.callback(transport.close)
        self._feeds.append(feed)

    async def _keep_time(self) -> None:
        gc.freeze()
        online_at = self._next_scan = now_ms()
        while not self.machine.belt.empty:
            await asyncio.sleep(self._scan_ms / 1000)
            self._catch_up(now := now_ms())
            if self.machine.plc.block.Online:
                online_at = now
            elif now - online_at > OFFLINE_PATIENCE_MS:
                raise CheckFailedError(f"The edge is not Online. {self._why_offline()}")

    def _lag_ms(self, now: float) -> float:
        """How long the belt has moved since the last scan. Negative while that scan is ahead."""
        return min(now - self._next_scan, self._max_lag_ms)

    def _catch_up(self, now: float) -> None:
        waited = max(now - self._max_lag_ms - self._next_scan, 0)
        self._waited_ms += waited * self.machine.started
        self._next_scan += waited
        while self._next_scan < now:
            self._next_scan += self._scan_ms
            self.machine.step(self._scan_ms)
            self._scanned_ms += self._scan_ms * self.machine.started
            for feed in self._feeds:
                feed.step()

    def _why_offline(self) -> str:
        remedies = [REMEDIES[alarm] for alarm in Alarm(self.machine.plc.block.Alarms)]
        silence = f"Is `passline run` running, with the address {self._config.plc.address}?"
        return self._refusal or " ".join(remedies) or silence

    def _leave(self, passage: Passage) -> None:
        self.passages.append(passage)
        self._on_passage(passage)


def _reorder(
    block_type: type[BlockT], words: Sequence[int], given: WordOrder, wanted: WordOrder
) -> list[int]:
    if given == wanted:
        return list(words)
    return Codec(block_type, wanted).encode(Codec(block_type, given).decode(words))
