import asyncio
import threading
from contextlib import contextmanager

import cv2
import numpy as np
import pytest

from passline.checks import check_speed
from passline.checks.link import pattern_problem
from passline.checks.stations import StationTiming
from passline.config.plc import PlcSettings
from passline.line.tags import Codec, PlcBlock, PlcFlags
from passline.links import open_link
from tests.lines import line_config
from tests.running_edge import smallest_line
from tests.virtual_line import VirtualLine

SOUND = Codec(PlcBlock).encode(PlcBlock())


class EchoingPlc:
    def __init__(self, read_shift=0, word_order="high-first", **tags):
        self._block = PlcBlock(**tags)
        self._read_shift, self._word_order, self._echo = read_shift, word_order, [0, 0]

    def deliver(self, words):
        self._echo = words[4 + self._read_shift :][:2]

    def collect(self):
        words = Codec(PlcBlock, self._word_order).encode(self._block)
        words[2:4] = self._echo
        return words

    def refused(self, reason, intruder):
        pass


@contextmanager
def polling(plc, port, **settings):
    done = threading.Event()

    async def poll():
        async with open_link(PlcSettings(address=str(port), **settings), plc, "plc"):
            await asyncio.to_thread(done.wait)

    thread = threading.Thread(target=asyncio.run, args=[poll()])
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize(
    ("plc", "settings", "status", "advice"),
    [
        (EchoingPlc(), {}, 0, "the heartbeat is echoed"),
        (EchoingPlc(word_order="low-first"), {}, 1, 'Set plc.word_order = "low-first"'),
        (EchoingPlc(read_shift=1), {}, 1, "reads the edge's block 1 too high"),
        (EchoingPlc(read_shift=-1), {}, 1, "reads the edge's block 1 too low"),
        (EchoingPlc(), {"to_edge_register": 1}, 1, "lower its address by 1"),
        (EchoingPlc(), {"to_plc_register": 101}, 1, "read at 101, but the block starts at 100"),
        (EchoingPlc(), {"to_plc_register": 99}, 1, "raise its address by 1"),
        (EchoingPlc(plc_flags=PlcFlags.TEACHING), {}, 1, "Teach is on"),
        (EchoingPlc(plc_flags=PlcFlags.SETUP_ERROR, setup_error=1), {}, 1, "`EncoderBits` must"),
        (EchoingPlc(plc_flags=PlcFlags.SETUP_ERROR, setup_error=999), {}, 1, "Check its inputs"),
    ],
)
def test_check_says_what_to_change(plc, settings, status, advice, tmp_path, bottle_photos, cli):
    config, port, *_ = smallest_line(tmp_path, bottle_photos, "timeout_ms = 10000")
    with polling(plc, port, **settings):
        output = cli("check", config, "--seconds", 0.5, status=status).output
    assert advice in output and "self-test passed" in output


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ([0, *SOUND[:-1]], "to_edge_register = 11"),
        ([*SOUND[1:], 0], "to_edge_register = 9"),
        ([0x3412, 0x7856, *SOUND[2:]], "bytes"),
        ([0] * 64, "every word is 0"),
    ],
)
def test_a_polled_block_in_the_wrong_place_is_recognised(words, advice):
    assert advice in pattern_problem(words, PlcSettings(to_edge_register=10))


def test_a_plc_that_writes_often_but_has_stopped_reading_fails(tmp_path, bottle_photos, cli):
    plc = EchoingPlc()
    plc.deliver = lambda words: any(plc._echo) or EchoingPlc.deliver(plc, words)
    config, port, *_ = smallest_line(tmp_path, bottle_photos)
    with polling(plc, port):
        assert "Exchange more often" in cli("check", config, "--seconds", 0.5, status=1).output


def test_a_camera_that_plays_files_is_not_called_ok(tmp_path, bottle_photos, cli):
    config, *_ = smallest_line(tmp_path, bottle_photos)
    assert "WARN  finish camera: it judges files" in cli("check", config, "--no-plc").output


@pytest.mark.parametrize(
    ("reject_counts", "status", "line"),
    [
        (15_000, 0, "ok    geometry"),
        (16_200, 1, "FAIL  geometry: reject_mm is 15,000 counts in line.toml, but 16,200"),
        (0, 0, "WARN  geometry: the PLC does not send"),
    ],
)
def test_the_plcs_geometry_is_compared(reject_counts, status, line, tmp_path, bottle_photos, cli):
    belt = "offset_mm = 200\n[belt]\ncounts_per_mm = 10\ncontainer_mm = 60\nreject_mm = 1500"
    config, port, *_ = smallest_line(tmp_path, bottle_photos, "timeout_ms = 10000", more=belt)
    with polling(EchoingPlc(reject_counts=reject_counts), port):
        assert line in cli("check", config, "--seconds", 0.5, status=status).output


def test_a_camera_of_another_size_fails(tmp_path, cli):
    cv2.imwrite(str(tmp_path / "small.png"), np.zeros((50, 70), np.uint8))
    config, *_ = smallest_line(tmp_path, tmp_path)
    assert "FAIL  finish model: it takes" in cli("check", config, "--no-plc", status=1).output


@pytest.mark.parametrize("cycle_ms", [10, 20, 40])
def test_the_speed_that_check_allows_is_about_what_the_line_can_do(cycle_ms):
    config = line_config(["software"])
    remark, _ = check_speed(config, [StationTiming(2)], cycle_ms, None)
    speed = float(remark.text.split()[2])

    def good_lost(share):
        rate = share * speed / VirtualLine(config, 1, rate=1).machine.belt.nominal_speed
        exchange = {"scan_ms": 2, "scans_per_exchange": cycle_ms // 2}
        return VirtualLine(config, 150, rate=rate, **exchange).run().good_lost

    assert good_lost(0.9) == 0 < good_lost(1.5)  # the simulated belt swings by 8 %


@pytest.mark.parametrize(
    ("stations", "cores", "ending", "enough"),
    [
        (1, 4, "need 3 cores. The station can count on 4 of 4 cores here.", True),
        (2, 4, "4 cores here. If the other stations leave enough, set workers = 3.", False),
        (1, 2, "2 of 2 cores here. Use a quicker model, or a PC with more cores.", False),
    ],
)
def test_check_says_how_many_cores_a_rate_takes(stations, cores, ending, enough):
    config, timings = line_config(["software"] * stations), [StationTiming(90)] * stations
    speed, first, *_ = check_speed(config, timings, 5, 72_000, cores)
    assert "about 32,000 containers an hour" in first.text and first.text.endswith(ending)
    assert speed.ok == (not first.warning) == enough
    _, first, *_ = check_speed(config.model_copy(update={"belt": None}), timings, 5, 72_000, cores)
    assert first.ok == enough


def test_the_rate_of_one_core_is_never_told_too_high():
    _, cores = check_speed(line_config(["software"]), [StationTiming(40.1)], 5, 72_000, 2)
    assert "about 71,000 containers an hour, so 72,000 an hour need 2 cores" in cores.text
