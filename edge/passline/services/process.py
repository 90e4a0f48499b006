"""The services process: hears the control process, and serves SCADA and the page."""

import asyncio
import threading
from concurrent.futures import CancelledError
from contextlib import suppress

from passline import event_loop
from passline.ipc.channel import Channel
from passline.ipc.child import HEARTBEAT_MS, Heartbeat, Ready
from passline.ipc.messages import Reply
from passline.ipc.site import Site
from passline.services.app import App
from passline.services.control_client import ControlClient
from passline.services.scada.server import serve_scada
from passline.services.web.server import serve_page
from passline.snapshot import Status


def run_services(channel: Channel, site: Site) -> None:
    event_loop.run(_serve(channel, site))


async def _serve(channel: Channel, site: Site) -> None:
    edge = ControlClient(channel)
    app = App(site, edge)
    inbox: asyncio.Queue[list[object]] = asyncio.Queue(1)
    arguments = channel, inbox, asyncio.get_running_loop()
    threading.Thread(target=_listen, args=arguments, daemon=True).start()

    async def hear() -> None:
        while True:
            for message in await inbox.get():
                if isinstance(message, Status):
                    app.take(message)
                elif isinstance(message, Reply):
                    edge.requests.reply(*message)
            channel.send(Heartbeat())

    async def serve() -> None:
        async with serve_scada(app), serve_page(app):
            channel.send(Ready(True))
            await hear()

    await asyncio.gather(app.run(), serve())


def _listen(
    channel: Channel, inbox: asyncio.Queue[list[object]], loop: asyncio.AbstractEventLoop
) -> None:
    """In a thread of its own: the loop's pool may be taken up by a disk that does not answer."""
    with suppress(ConnectionError, RuntimeError, CancelledError):  # the edge or the loop has ended
        while True:
            asyncio.run_coroutine_threadsafe(
                inbox.put(channel.receive(HEARTBEAT_MS)), loop
            ).result()
