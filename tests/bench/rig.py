"""A shipped machine on a real edge, with the simulator as its PLC and other things going on."""

import asyncio
import socket
import tomllib
from collections import Counter
from contextlib import asynccontextmanager
from pathlib import Path

import psutil
import tomli_w

from passline.config.file import load_config
from passline.links.polling import run_punctually
from passline.store.actor import Role, by_the_edge
from passline.store.users import set_user
from passline_sim.edge_process import EdgeProcess
from passline_sim.image_set import open_image_sets, render_photos
from passline_sim.live import LiveLine, Run
from passline_sim.machines import FOLDER
from passline_sim.wire import free_port

USER, PASSWORD = "bench", "only on loopback"
KEPT = Path("build/bench").absolute()


def photos_of(product):
    """Rendered once, and kept for later runs."""
    if not product.isidentifier():
        return product
    if not (folder := KEPT / product).exists():
        render_photos(product, KEPT / "rendering", seed=8, stations=3).rename(folder)
    return folder


class Rig:
    def __init__(self, folder, machine, plc, change=lambda document: None, **top):
        document = tomllib.loads((FOLDER / f"{machine}.toml").read_text("utf-8")) | top
        document["plc"] |= {"address": f"127.0.0.1:{free_port()}", **plc}
        for table in ("scada", "page"):
            document.setdefault(table, {})["address"] = f"127.0.0.1:{free_port()}"
        change(document)
        for station in document["station"]:
            station["model"] = str(FOLDER / station["model"])
            if station["camera"].startswith("sim:"):
                product = photos_of(station["camera"].split(":", 2)[2])
                station["camera"] = f"sim:{free_port(socket.SOCK_DGRAM)}:{product}"
        self.folder, self.file = folder, folder / "line.toml"
        self.file.write_text(tomli_w.dumps(document), "utf-8")
        self.config = load_config(self.file)
        self.page = f"http://{self.config.page.address}"
        self.scada = f"opc.tcp://{self.config.scada.address}"
        self.image_sets = open_image_sets(self.config.station, folder / "photos", seed=8)
        self.tally, self.push_ms = Counter(), []
        set_user(self.config.state, by_the_edge("benchmark"), USER, Role.QUALITY, PASSWORD)

    def play(self, rate, seconds, *loads, faults=(), inputs=None):
        """Each load is a coroutine function of the rig. It is cancelled when the belt is empty."""
        run = Run(round(rate * seconds / 3600), rate, 8, faults, inputs=inputs or {})
        self.line = LiveLine(self.config, self.image_sets, run)
        self.edge = EdgeProcess(self.file, self.line.faults)
        return run_punctually(self.line.play(self._edge_under(loads)))

    def processes(self):
        edge = psutil.Process(self.edge.pid)
        return [edge, *edge.children()]

    @asynccontextmanager
    async def _edge_under(self, loads):
        async with self.edge.running(), asyncio.TaskGroup() as group:
            tasks = [group.create_task(load(self)) for load in loads]
            yield
            for task in tasks:
                task.cancel()
