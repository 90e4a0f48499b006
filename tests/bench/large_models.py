"""Large and slow models on a line: pushing them, and inspecting on more than one core.

The real model is trained on `juice-bottle` at 800×1600, and kept in build/bench. Delete that
folder after a change to training. `python -m tests.bench.large_models` only prepares it.
"""

import asyncio
import gc
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from hashlib import sha256

import cv2
import numpy as np
from onnx import TensorProto, helper

import passline
from passline.priority import CAMERA_PRIORITY, RealTime
from passline.store.model_store import ModelStore
from passline.vision.images import find_images, read_image
from tests.bench import loads
from tests.bench.line import describe, pushes_row, run_parts
from tests.bench.rig import KEPT, Rig
from tests.bench.rows import Row, at_cadence
from tests.conftest import REAL_PHOTOS
from tests.edge.deployment.candidates import with_term

JUICE = KEPT / "juice-bottle"
MODEL, ON_THE_BELT = JUICE / "model.onnx", JUICE / "belt"
SIZE = 800, 1600
PHOTOS_ON_THE_BELT = 32
"""The simulated camera keeps so many decoded. A real one decodes nothing."""


def enlarge(paths, folder):
    folder.mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(paths):
        cv2.imwrite(str(folder / f"{number}.jpg"), cv2.resize(read_image(path), SIZE))


def prepare():
    source = REAL_PHOTOS / "juice-bottle"
    if not ON_THE_BELT.exists():
        enlarge(find_images(source / "test")[:PHOTOS_ON_THE_BELT], ON_THE_BELT)
    if not MODEL.exists():
        enlarge(find_images(source / "train"), JUICE / "photos" / "good")
        train = "train", JUICE / "photos", "-o", MODEL, "--no-report"
        subprocess.run([sys.executable, "-m", "passline", *train], check=True, stdout=sys.stderr)
        shutil.rmtree(JUICE / "photos")


def with_weights(mib):
    """The demo's model, with weights that ONNX Runtime cannot drop as unused."""
    nodes = [
        helper.make_node("Cast", ["plain"], ["whole"], to=TensorProto.INT64),
        helper.make_node("Mod", ["whole", "two"], ["place"]),
        helper.make_node("Gather", ["weights", "place"], ["term"]),
    ]
    return with_term(nodes, weights=np.zeros(mib << 18, np.float32), two=np.array([2]))


def longest_stall_ms(work):
    """The longest that a thread like the camera's waits for the GIL while `work` runs."""
    done, gaps = threading.Event(), []

    def camera():
        with closing(RealTime(None)) as real_time:
            real_time.go_first(CAMERA_PRIORITY)
            last = time.perf_counter()
            while not done.wait(0.001):
                gaps.append(-last + (last := time.perf_counter()))

    sys.setswitchinterval(0.0005)  # these two as in a station
    gc.freeze()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(camera)
        time.sleep(0.05)
        try:
            work()
            time.sleep(0.01)
        finally:
            done.set()
    return 1000 * max(gaps) - 1


def stalls_of(store, name):
    held = []
    steps = lambda: held.append(store.load(name)), held.clear
    return np.median([[*map(longest_stall_ms, steps)] for _ in range(3)], axis=0)


def stalls(folder, _seconds):
    prepare()
    store = ModelStore(folder())
    store.folder.mkdir()
    for what, content in ("padded", with_weights(100)), ("real", MODEL.read_bytes()):
        store.path(name := sha256(content).hexdigest()).write_bytes(content)
        figure = "loading {:.1f} ms, freeing {:.1f} ms".format(*stalls_of(store, name))
        yield Row(f"The longest stall by a {what} model of {len(content) >> 20} MiB", "", figure)


def large_push(folder, seconds):
    rig, count = Rig(folder(), "bottle", {"cycle_ms": 5}), max(round(seconds / 6), 2)
    (large := rig.folder / "large.onnx").write_bytes(with_weights(100))
    summary = rig.play(72_000, 3600, loads.pushes(rig, count=count, model=large, files=3))
    yield pushes_row(f"{count} pushes of 100 MiB at 72,000 an hour", rig, count, summary)


def juice_line(folder, cycle_ms=5, reject_mm=1500, **keys):
    def change(document):
        document["station"][0] |= {"camera": f"sim:0:{ON_THE_BELT}", "model": MODEL, **keys}
        document["insight"]["reject_percent"] = 100
        document["belt"]["reject_mm"] = reject_mm

    prepare()
    return Rig(folder(), "bottle", {"cycle_ms": cycle_ms}, change)


def large_frames(folder, seconds):
    async def profile(rig):
        await asyncio.sleep(seconds / 4)
        processes = rig.processes()
        before = [sum(one.cpu_times()[:2]) for one in processes]
        await asyncio.sleep(seconds / 2)
        for process, earlier in zip(processes, before, strict=True):
            shares.append(f"{200 * (sum(process.cpu_times()[:2]) - earlier) / seconds:.0f}")

    rig, shares = juice_line(folder), []
    model, frames = passline.load(MODEL), [*map(read_image, find_images(ON_THE_BELT))]
    took = at_cadence(model.inspect, frames)
    summary = rig.play(72_000, seconds, profile)
    figure = f"model {took}; {describe(summary)}; % of a core by process: {', '.join(shares)}"
    what = f"`juice-bottle` at 800×1600, `{model.card.method}`, 72,000 an hour"
    yield Row(what, "none late", figure, summary.late == summary.misrouted == 0)


def workers(folder, seconds):
    prepare()
    model, frames = passline.load(MODEL), [*map(read_image, find_images(ON_THE_BELT))] * 3
    rates = []
    for count in 1, 2:
        with ThreadPoolExecutor(count) as threads:
            began = time.perf_counter()
            list(threads.map(model.inspect, frames))
            rates.append(3600 * len(frames) / (time.perf_counter() - began))
    yield gain("`juice-bottle`'s model alone", rates)

    rate, rates = rates[1], []
    for keys in {"workers": 1}, {}:
        # On so fast a belt, the usual exchange and distance would be the limit, not the workers.
        summary = juice_line(folder, cycle_ms=2, reject_mm=2800, **keys).play(rate, seconds / 3)
        assert summary.misrouted == 0
        rates.append(summary.rate * (1 - summary.late / summary.containers))
    yield gain(f"The same on a line at {rate:,.0f} an hour", rates)


def gain(what, rates):
    one, two = rates
    figure = f"{one:,.0f} an hour on one worker, and {two:,.0f} on two: {two / one:.2f}×"
    return Row(what, "1.7×", figure, two >= 1.7 * one)


def measure(quick, parts=(stalls, large_push, large_frames, workers)):
    return run_parts(quick, parts)


if __name__ == "__main__":
    prepare()
