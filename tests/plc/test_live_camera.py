"""What a simulated camera sees when a software trigger comes between two scans of the PLC."""

import numpy as np
import pytest

from passline_sim import live
from passline_sim.camera import LOOK
from tests.lines import line_config


def test_the_belt_moves_on_between_two_scans(monkeypatch):
    line = live.LiveLine(line_config(), {}, live.Run(1000, 720_000))
    machine, places = line.machine, []
    belt, line._next_scan = machine.belt, 0
    machine.started = True
    monkeypatch.setattr(machine.plc, "drive_runs", lambda: True)
    monkeypatch.setattr(belt, "_wanted_speed", lambda _: 2)

    def expose(_lens, _time, ahead_mm, look):
        places.append(belt.travel_mm + ahead_mm)
        return []

    monkeypatch.setattr(live.Lens, "expose", expose)
    feed = live.Feed(machine, 0, None, line._catch_up)
    times = np.cumsum(np.random.default_rng(0).uniform(0, 0.9, 1500))
    monkeypatch.setattr(live, "now_ms", iter(times).__next__)
    for _ in times:
        feed.datagram_received(LOOK, None)
    assert np.diff(places[-500:]) == pytest.approx(2 * np.diff(times[-500:]))
