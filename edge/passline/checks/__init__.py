"""`passline check`: tries each part of a line, and says what to change."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from passline.config.schema import LineConfig
from passline.config.speed import (
    StationTiming,
    pocket_limits,
    rate_on_one_core,
    speed_limits,
    with_waiting,
    with_workers,
    workers_needed,
)


class Remark(NamedTuple):
    subject: str
    ok: bool
    text: str
    warning: bool = False
    """It does not fail the check, but the line is not ready for production."""

    def __str__(self) -> str:
        status = "FAIL" if not self.ok else "WARN" if self.warning else "ok  "
        return f"{status}  {self.subject}: {self.text}"


def check_speed(
    config: LineConfig,
    timings: Sequence[StationTiming | None],
    cycle_ms: float,
    wanted_rate: float | None,
    cores: int = 1,
) -> list[Remark]:
    """A station's timing is None if its camera or model failed."""
    known = [timing for timing in timings if timing is not None]
    if len(known) < len(timings):
        return [Remark("speed", False, "not worked out, as a camera or a model failed")]
    config = with_workers(config, cores)
    about_cores = list(_cores(config, known, wanted_rate, cores))
    if (track := config.track) is None:
        return [Remark("speed", True, "not worked out, as there is no [belt] table"), *about_cores]
    untimed = not all(timing.inspection_ms for timing in known)
    remarks = []
    for plan in config.plans():
        subject = f"speed, recipe {plan.recipe}" if config.recipe else "speed"
        pitch_mm = plan.pitch / track.counts_per_mm
        limits = pocket_limits if config.pockets else speed_limits
        speed, reason = min(limits(config, track, plan, with_waiting(config, known), cycle_ms))
        rate = 3.6e6 * speed / pitch_mm
        text = f"up to {speed:.2f} m/s, or {rate:,.0f} an hour at a pitch of {pitch_mm:g} mm."
        if config.pockets:
            text = f"up to {rate:,.0f} an hour, if PocketPulse is on for half of each cycle."
        text += f" The limit: {reason}" + untimed * " A model that is still missing may lower this."
        remarks.append(Remark(subject, rate >= (wanted_rate or 1), text, untimed))
    return [*remarks, *about_cores]


def _cores(
    config: LineConfig, timings: Sequence[StationTiming], rate: float | None, cores: int
) -> Iterator[Remark]:
    for station, timing in zip(config.station, timings, strict=True):
        if not timing.inspection_ms:
            continue
        counted, each_ms = station.workers or 1, timing.inspection_ms * station.pictures
        needed = workers_needed(each_ms, rate) if rate else 0
        text = f"one core inspects about {rate_on_one_core(each_ms):,.0f} containers an hour"
        text += f", so {rate:,.0f} an hour need {needed} core{'s' * (needed > 1)}" if rate else ""
        text += f". The station can count on {counted} of {cores} core{'s' * (cores > 1)} here."
        if needed > cores:
            text += " Use a quicker model, or a PC with more cores."
        elif needed > counted:
            text += f" If the other stations leave enough, set workers = {needed}."
        # With a belt, the speed passes or fails. Without one, only this can.
        ok = needed <= counted or config.track is not None
        yield Remark(f"{station.name} cores", ok, text, warning=ok and needed > counted)
