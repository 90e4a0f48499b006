"""Following each container past the stations, and pairing it with their frames.

A frame is never matched by order of arrival, nor on a camera's word. Its exposure time gives a
span of belt positions, and it counts for a container only if that span
- meets the container's window, and no other's;
- stays within `reach`, where even a container that the edge never heard of cannot be.
A container is accepted when every station has accepted such a frame, with the model active at
its trigger. Every other end is a reject. Of a station that takes several pictures, each frame is
paired in this way, and a `Series` makes one result of them.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from passline.causes import Cause
from passline.line.messages import (
    BatchCheck,
    ModelRef,
    Origin,
    Outcome,
    Plan,
    ReinspectRequest,
    Report,
    StationResult,
    TriggerRequest,
)
from passline.line.odometer import Odometer, Span
from passline.line.series import Series, Taken
from passline.line.tags import VERDICT_SLOTS

MAX_AWAITING = VERDICT_SLOTS - 1
MAX_UNPLACED = 256
TRIGGER_WAIT_MS = 500
"""How long a frame waits for its container: a soft trigger sees it before the PLC names it."""
TRIGGER_CYCLES = 1.5
"""A station is asked this many exchanges ahead, as the next block could come too late to do it."""
DELIVERY_CYCLES = 2
"""A verdict needs this many exchanges to be sure of reaching the PLC."""


@dataclass(slots=True, eq=False)
class Container:
    id: int
    position: int
    heard: float
    plan: Plan
    results: list[StationResult | None]
    asked: list[int]
    """How many pictures each station has been asked for."""
    origin: Origin
    follower: float = float("inf")
    """The next container's position."""
    shares_its_place: bool = False
    open: bool = True
    series: dict[int, Series] = field(default_factory=dict)
    """What the stations with several pictures have answered so far."""
    batch_checks: list[tuple[int, BatchCheck]] = field(default_factory=list)
    """Of every picture, with its station."""

    def trigger(self, station: int, at: float) -> TriggerRequest:
        return TriggerRequest(self.id, at, self.plan.recipe, self.plan.views[station].model_ref)

    def may_appear_in(self, station: int, span: Span) -> bool:
        view = self.plan.views[station]
        if view.window is None:  # without geometry, it is in view until the next one comes
            return self.position <= span.high and span.low < self.follower
        centre = self.position + view.offset
        return span.low <= centre + view.window and centre - view.window <= span.high

    def is_alone_in(self, station: int, span: Span) -> bool:
        view = self.plan.views[station]
        centre = self.position + view.offset
        within_reach = centre - view.reach < span.low and span.high < centre + view.reach
        return within_reach and not self.shares_its_place


class Tracker:
    def __init__(
        self,
        odometer: Odometer,
        to_station: Callable[[int, TriggerRequest | ReinspectRequest], None],
        on_outcome: Callable[[Outcome, float], None],
    ) -> None:
        self._odometer = odometer
        self._to_station = to_station
        self._on_outcome = on_outcome
        self._recent: deque[Container] = deque(maxlen=MAX_AWAITING)
        self._open: dict[int, Container] = {}
        self._unplaced: deque[tuple[int, Report]] = deque(maxlen=MAX_UNPLACED)
        """Frames that wait for the block which bounds their position."""
        self._unclaimed: deque[tuple[int, Report, Span, float]] = deque(maxlen=MAX_AWAITING)
        """Frames whose container is not known yet, and until when they wait for it."""
        self._new_containers = False
        self.batch: str | None = None
        """The running batch's name. A container belongs to the batch in which it is closed."""

    @property
    def models_awaited(self) -> set[tuple[str, ModelRef]]:
        """With their stations' names."""
        return {(v.station, v.model_ref) for each in self._open.values() for v in each.plan.views}

    @property
    def is_full(self) -> bool:
        """The PLC may then be unable to name the next container."""
        return len(self._open) >= MAX_AWAITING - 1

    def add(
        self, container_id: int, position: int, plan: Plan, origin: Origin, now: float
    ) -> Container:
        if len(self._recent) == MAX_AWAITING:  # its slot in `Verdict` is about to be reused
            self._give_up(self._recent[0], now)
        stations = len(plan.views)
        container = Container(
            container_id, position, now, plan, [None] * stations, [0] * stations, origin
        )
        if self._recent:
            before = self._recent[-1]
            before.follower = position
            container.shares_its_place = before.open and before.position == position
        self._recent.append(container)
        self._open[container_id] = container
        self._new_containers = True
        return container

    def advance(self, now: float) -> None:
        """Act on a new belt position: enforce deadlines, trigger stations, pair waiting frames."""
        belt = self._odometer
        cycle_travel = max(belt.speed, 0) * belt.cycle_ms
        lag = belt.lag if self._open else 0
        for container in list(self._open.values()):
            travel: float = belt.position - container.position
            if travel + DELIVERY_CYCLES * cycle_travel >= container.plan.rejector:
                self._give_up(container, now)
                continue
            ahead = 0.0
            if not container.plan.by_pocket:
                ahead, travel = TRIGGER_CYCLES * cycle_travel, travel + lag
            for station, view in enumerate(container.plan.views):
                while (picture := container.asked[station]) < view.pictures.number:
                    remaining = view.offset + view.pictures.shift(picture) - travel
                    if remaining > ahead:
                        break
                    container.asked[station] += 1
                    at = now + (remaining / belt.speed if remaining > 0 else 0)
                    at += view.pictures.delay_ms(picture)
                    self._to_station(station, container.trigger(station, at))
        if self._new_containers:
            self._new_containers = False
            for _ in range(len(self._unclaimed)):
                station, report, span, until = self._unclaimed.popleft()
                if now < until:
                    self._pair(station, report, span, until, now)
        for _ in range(len(self._unplaced)):
            self.report(*self._unplaced.popleft(), now)

    def report(self, station: int, report: Report, now: float) -> None:
        if report.exposure is None:
            asked_for = self._open.get(report.container_id or 0)
            if asked_for and report.result.cause is not Cause.NONE:
                self._note_picture(asked_for, station, report.result, None, now)
        elif self._odometer.has_passed(report.exposure[1]):
            span = self._odometer.span(*report.exposure)
            self._pair(station, report, span, report.exposure[1] + TRIGGER_WAIT_MS, now)
        else:
            self._unplaced.append((station, report))

    def settle(self, container: Container, station: int, result: StationResult, now: float) -> None:
        """Note a station's result. Of two for one container, a reject stands."""
        earlier = container.results[station]
        if container.open and (earlier is None or earlier.cause is Cause.NONE):
            container.results[station] = result
            if None not in container.results:
                self.close(container, now)

    def lose_station(self, station: int, now: float) -> None:
        """Reject what the station was asked for and will now never answer."""
        for container in list(self._open.values()):
            if container.asked[station] and container.results[station] is None:
                self._stop_waiting(container, station, Cause.STATION_DOWN, now)

    def abandon(self, now: float) -> None:
        for container in list(self._open.values()):
            self.close(container, now, Cause.ABANDONED)
        self._recent.clear()
        self._unplaced.clear()
        self._unclaimed.clear()

    def close(self, container: Container, now: float, otherwise: Cause = Cause.LATE) -> None:
        """Give the verdict: the first objection, or `otherwise` if a station has not answered."""
        container.open = False
        del self._open[container.id]
        self._void_other_batches(container)
        results = tuple(container.results)
        # A defect has the lowest number, so a bad container is never counted as a timing loss.
        objections = [(f.cause, index) for index, f in enumerate(results) if f and f.cause]
        unanswered = (otherwise, None) if None in results else (Cause.NONE, None)
        cause, station = min(objections) if objections else unanswered
        if container.origin.is_test and cause is Cause.NONE:  # it is known to be bad
            cause = Cause.TEST_MISSED
        latency = now - container.heard
        self._on_outcome(
            Outcome(
                container.id, container.plan, cause, station, results, latency, container.origin
            ),
            now,
        )

    def _void_other_batches(self, container: Container) -> None:
        for station, (gauge, batch) in container.batch_checks:
            if batch != self.batch and (result := container.results[station]) and not result.cause:
                reason = f"{gauge} was checked against the batch '{batch}', which then ended."
                container.results[station] = result._replace(
                    cause=Cause.DEFECT, kind=gauge, reason=reason, other_doubts=True
                )

    def _pair(
        self, station: int, report: Report, span: Span | None, until: float, now: float
    ) -> None:
        """Only a container that the frame is certain to show gets the frame's result."""
        shown = [each for each in self._recent if span and each.may_appear_in(station, span)]
        result = StationResult(Cause.AMBIGUOUS_FRAME)
        if span and len(shown) == 1 and shown[0].is_alone_in(station, span):
            if shown[0].plan.views[station].model_ref == report.model_ref:
                result = report.result
            elif report.container_id is None and report.result.frame:  # the station guessed wrong
                again = ReinspectRequest(*shown[0].trigger(station, now), report.result.frame)
                self._to_station(station, again)
                return
        taken = Taken(Span(*report.exposure), span) if span and report.exposure else None
        if report.container_id is None:
            for container in shown:
                self._note_picture(container, station, result, taken, now)
            if span and not shown:
                self._unclaimed.append((station, report, span, until))
        elif asked_for := self._open.get(report.container_id):
            result = result if asked_for in shown else StationResult(Cause.NO_FRAME)
            self._note_picture(asked_for, station, result, taken, now)

    def _note_picture(
        self,
        container: Container,
        station: int,
        result: StationResult,
        taken: Taken | None,
        now: float,
    ) -> None:
        if result.batch_check:
            container.batch_checks.append((station, result.batch_check))
        pictures = container.plan.views[station].pictures
        if pictures.number == 1:
            self.settle(container, station, result, now)
        elif whole := container.series.setdefault(station, Series(pictures)).add(result, taken):
            self.settle(container, station, whole, now)

    def _stop_waiting(self, container: Container, station: int, cause: Cause, now: float) -> None:
        """A picture that was rejected says more than one that is missing."""
        objection = container.series[station].objection if station in container.series else None
        self.settle(container, station, objection or StationResult(cause), now)

    def _give_up(self, container: Container, now: float) -> None:
        for station, view in enumerate(container.plan.views):
            if container.results[station] is None:
                missing = Cause.LATE if view.on_request else Cause.NO_FRAME
                self._stop_waiting(container, station, missing, now)
