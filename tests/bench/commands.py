"""Commands from a cold start, and the page in a browser."""

import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from playwright.sync_api import sync_playwright

from passline.vision.images import find_images
from passline_sim.synth import synthesise
from tests.bench.rows import Row, at_cadence, back_to_back, show
from tests.running_edge import MODEL, HandPlc, RunningEdge


def cold(*arguments, runs=5):
    command = [sys.executable, "-m", "passline", *map(str, arguments)]
    took = back_to_back(
        lambda _: subprocess.run(command, capture_output=True, check=True), range(runs)
    )
    return f"{took.p50 / 1000:.2f} s"


def page_load_seconds(url):
    """Until the count and a live picture are on the screen."""
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        tab.goto(url)
        tab.wait_for_function("() => [...document.images].some(image => image.naturalWidth)")
        return time.perf_counter() - began


def measure(_quick):
    with TemporaryDirectory() as name:
        # As PNG, like the photos that users bring. The simulator's own need no decoding.
        photos = synthesise("finish", Path(name) / "photos", 120, 0.15, seed=8, masks=False)
        files = find_images(photos)
        yield Row("`--help`", "", cold("--help"))
        figures = [cold("inspect", MODEL, *files[:count]) for count in (1, 12, 120)]
        yield Row("`inspect` from a cold start: 1, 12 and 120 files", "", ", ".join(figures))
        edge = RunningEdge(Path(name), photos)
        try:
            plc, url = HandPlc(edge.plc_port), f"http://127.0.0.1:{edge.page_port}/"
            for _ in range(500):
                plc.inspect_next()
            figures = [cold("tags", edge.config), cold("models", "--edge", url)]
            yield Row("`tags`, `models`", "", ", ".join(figures))
            yield Row("The page, until it shows a picture", "", f"{page_load_seconds(url):.2f} s")
            for path in ("api/line", "api/live/finish", "metrics"):
                took = at_cadence(lambda one: urlopen(url + one).read(), [path] * 60)
                yield Row(f"`GET /{path}`", "", str(took))
        finally:
            edge.kill()


if __name__ == "__main__":
    show(measure(False))
