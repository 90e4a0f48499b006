"""A software trigger is given early by the camera's usual delay, on a clock of the test's own."""

from types import SimpleNamespace

import numpy as np
import pytest

from passline.cameras import Frame
from passline.config.schema import Station
from passline.line.messages import ModelRef, TriggerRequest
from passline.station import exposures


@pytest.mark.parametrize(("delay", "late"), [(0, 0), (0.4, 0), (5, 5 - exposures.MAX_LEAD_MS)])
def test_exposures_come_when_asked_for_and_a_stall_makes_none_early(monkeypatch, delay, late):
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
    station = Station(name="a", camera="folder:x")
    with pytest.raises(ConnectionError):
        exposures.Exposures(channel, station, shots.append, None).run(lambda _: camera)
    last = [one for one in shots if isinstance(one, exposures.Shot)][120:]
    errors = [one.frame.earliest - one.request.at for one in last]
    assert errors == pytest.approx([late] * 29, abs=0.03)
