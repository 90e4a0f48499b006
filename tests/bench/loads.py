"""What goes on around a line. Each runs in a process of its own, at the priority of a guest."""

import asyncio
import itertools
import json
import os
import shutil
import sys
from contextlib import suppress

import passline
from passline.clock import now_ms
from passline.priority import give_way
from passline.services.web.limits import WINDOW_SECONDS
from passline_models.thresholds import write_with_threshold
from tests.bench.rig import PASSWORD, USER

GUEST_NICENESS = 10
"""They stand for other computers."""


async def run(*arguments):
    """Gives the exit status and the output of `python -m ...`."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", *map(str, arguments)),
        env=os.environ | {"PASSLINE_USER": USER, "PASSLINE_PASSWORD": PASSWORD},
        stdout=asyncio.subprocess.PIPE,
    )
    give_way(process.pid, GUEST_NICENESS)
    try:
        output, _ = await process.communicate()
        return process.returncode, output.decode()
    finally:
        with suppress(ProcessLookupError):
            process.terminate()


async def scada(rig):
    """Twenty subscribers, and a client that browses everything in a loop."""
    while True:  # new sessions now and then, so that a leak in their ending would show
        status, _ = await run("tests.bench.scada_load", rig.scada, "--seconds", 120)
        rig.tally["SCADA rounds cut short" if status else "SCADA rounds"] += 1


async def page(rig):
    """The page, open in Chromium."""
    assert not await run(__spec__.name, rig.page)


def pushes(rig, pause=0, count=None, model=None, files=7):
    """Models that differ by a hair in their threshold, and so give the same verdicts."""
    station = rig.config.station[-1]
    model, paths = model or station.model, []
    card = passline.load(model).card
    for number in range(1, files + 1):
        paths.append(rig.folder / f"pushed-{number}.onnx")
        write_with_threshold(model, card, card.threshold + number * 1e-9, paths[-1], [])

    async def load(rig):
        await asyncio.sleep(3)
        for file in itertools.islice(itertools.cycle(paths), count):
            began = now_ms()
            options = "--edge", rig.page, "--station", station.name, "--json"
            _, output = await run("passline", "push", file, *options)
            answer = json.loads(output)
            rig.tally["pushed" if answer["done"] else f"refused: {answer['summary']}"] += 1
            rig.push_ms.append(now_ms() - began)
            await asyncio.sleep(pause)
        rig.line.machine.belt.to_feed = 0

    return load


def bad_traffic(pause):
    async def load(rig):
        config = rig.config
        ports = config.plc.endpoint.port, config.scada.address.port, config.page.address.port
        for seed in itertools.count():
            # Each round uses up the page's allowance of requests.
            await asyncio.sleep(max(pause, WINDOW_SECONDS) if seed else pause)
            status, _ = await run("tests.bad_traffic", *ports, seed)
            rig.tally["bad traffic cut short" if status else "bad traffic refused"] += 1

    return load


if __name__ == "__main__":
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            viewport={"width": 1280, "height": 800}
        )
        tab.goto(sys.argv[1], timeout=0)
        while True:
            tab.wait_for_timeout(60_000)
