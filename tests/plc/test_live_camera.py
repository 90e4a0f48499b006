"""What a simulated camera sees when a software trigger comes between two scans of the PLC."""

import numpy as np
import pytest

from passline_sim import live
from passline_sim.camera import LOOK
from tests.lines import line_config

SPEED = 2


@pytest.fixture
def line(monkeypatch):
    """At full speed, with its last scan at the time 0."""
    line = live.LiveLine(line_config(), {}, live.Run(1000, 720_000))
    line.machine.started = True
    monkeypatch.setattr(line.machine.plc, "drive_runs", lambda: True)
    monkeypatch.setattr(line.machine.belt, "_wanted_speed", lambda _: SPEED)
    for _ in range(500):
        line.machine.step(1)
    line._next_scan = 0
    return line


@pytest.fixture
def place_at(line, monkeypatch):
    start, places = line.machine.belt.travel_mm, []

    def expose(_lens, _time, ahead_mm, look):
        places.append(line.machine.belt.travel_mm + ahead_mm - start)
        return []

    def place_at(time):
        monkeypatch.setattr(live, "now_ms", lambda: time)
        feed.datagram_received(LOOK, None)
        return places.pop()

    monkeypatch.setattr(live.Lens, "expose", expose)
    feed = live.Feed(line.machine, 0, None, line._lag_ms)
    return place_at


def test_the_belt_moves_on_between_two_scans(line, place_at):
    times = np.cumsum(np.random.default_rng(0).uniform(0, 0.3, 600))
    for count, time in enumerate(times):
        if count % 3 == 0:
            line._catch_up(time)
        assert place_at(time) == pytest.approx(SPEED * time)


def test_a_belt_that_waits_for_the_simulator_is_seen_where_it_waits(line, place_at):
    assert place_at(100) == pytest.approx(SPEED * line._max_lag_ms)
    line._catch_up(100)
    assert place_at(100) == pytest.approx(SPEED * line._max_lag_ms)


def test_a_trigger_runs_no_scan(line, place_at):
    """asyncio would only log a fault of the PLC program there, and the run would count as good."""
    before = line.machine.now
    place_at(3)
    assert line.machine.now == before
