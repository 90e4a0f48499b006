"""A software trigger is given early by the PC's usual delay, on a clock of the test's own."""

from types import SimpleNamespace

import numpy as np
import pytest

from passline.cameras import Frame
from passline.config.schema import Station
from passline.line.messages import ModelRef, TriggerRequest
from passline.station import exposures


@pytest.mark.parametrize(
    ("delay", "keys", "late"),
    [(0, {}, 0), (0.4, {}, 0), (5, {}, 4), (0.4, {"pictures": 2, "picture_gap_ms": 9}, 0.4)],
)
def test_triggers_come_when_asked_for_and_a_stall_makes_none_early(monkeypatch, delay, keys, late):
    clock, shots = SimpleNamespace(ms=0.0), []
    requests = [TriggerRequest(number, 100.0 * number, 1, ModelRef()) for number in range(1, 150)]

    def receive(timeout_ms):
        if requests and requests[0].at - clock.ms < 90:
            return [requests.pop(0)]
        clock.ms += min(max(timeout_ms, 1e-6), 10)
        if clock.ms > 15_000:
            raise ConnectionError
        return []

    def expose(container_id):
        clock.ms += delay + 30 * (container_id == 120)
        return Frame(np.zeros((8, 8), np.uint8), clock.ms, clock.ms, replayed=True)

    monkeypatch.setattr(exposures, "now_ms", lambda: clock.ms)
    camera = SimpleNamespace(expose=expose, idle=lambda: None, close=lambda: None)
    channel = SimpleNamespace(send=lambda _: None, receive=receive)
    station = Station(name="a", camera="folder:x").model_copy(update=keys)
    with pytest.raises(ConnectionError):
        exposures.Exposures(channel, station, shots.append, None).run(lambda _: camera)
    last = [one for one in shots if isinstance(one, exposures.Shot)][120:]
    errors = [one.frame.earliest - one.request.at for one in last]
    assert errors == pytest.approx([late] * 29, abs=0.03)
