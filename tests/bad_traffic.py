"""Malformed, oversized, slow and too many requests, for an edge that the caller started.

    python -m tests.bad_traffic MODBUS_PORT OPCUA_PORT PAGE_PORT

Everything goes to loopback, from a second loopback address, which stands for another computer.
"""

import asyncio
import struct
import sys
import time
from contextlib import closing, suppress
from random import Random

from passline.peers import MAX_PEERS, VISITOR_MS
from passline.services.web import limits

VISITOR = "127.0.0.2"
PATIENCE = 60
MODBUS_READ = struct.pack(">HHHBBHH", 1, 0, 6, 1, 3, 100, 64)
MODBUS_WRITE = struct.pack(">HHHBBHHB", 1, 0, 135, 1, 16, 0, 64, 128) + bytes(128)
HEALTH = b"GET /health HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"


async def connect(port):
    return await asyncio.open_connection("127.0.0.1", port, local_addr=(VISITOR, 0))


async def until_closed(reader):
    """All that the server says before it hangs up."""
    said = b""
    with suppress(ConnectionError):
        while piece := await reader.read(2**16):
            said += piece
    return said


async def refusal(port, request):
    reader, writer = await connect(port)
    with closing(writer):
        writer.write(request)
        return await asyncio.wait_for(until_closed(reader), PATIENCE)


async def survivors(port, count, start):
    """How many of `count` connections stay open when each sends half a request."""
    ends = []
    for _ in range(count):
        with suppress(ConnectionError):
            reader, writer = await connect(port)
            writer.write(start)
            ends.append((asyncio.create_task(until_closed(reader)), writer))
    async with asyncio.timeout(PATIENCE):
        while (left := sum(not closed.done() for closed, _ in ends)) > MAX_PEERS:
            await asyncio.sleep(0.05)
    for closed, writer in ends:
        writer.close()
        closed.cancel()
    return left


async def admitted(port):
    """A connection to the page, once the server has noticed that the earlier ones are closed."""
    async with asyncio.timeout(PATIENCE):
        while True:
            reader, writer = await connect(port)
            with suppress(ConnectionError):
                writer.write(HEALTH)
                if await reader.read(2**16):
                    return reader, writer
            writer.close()
            await asyncio.sleep(0.02)


async def modbus(port, noise):
    assert await refusal(port, b"\0\1\xff" + noise) == b""
    assert await refusal(port, struct.pack(">HHH", 1, 0, 60_000) + bytes(60_000)) == b""
    assert 0 < await survivors(port, 150, MODBUS_READ[:9]) <= MAX_PEERS
    reader, writer = await connect(port)
    with closing(writer):
        writer.write(MODBUS_WRITE)
        assert (await reader.readexactly(9))[7] == 16 | 0x80
        began = time.perf_counter()
        writer.write(MODBUS_READ * 300)
        await reader.readexactly(137 * 300)
        assert 1000 * (time.perf_counter() - began) > 290 * VISITOR_MS


async def opcua(port, noise):
    for request in [b"XYZF" + noise, b"MSGF" + struct.pack("<I", 2**30) + bytes(2**20)]:
        assert (await refusal(port, request))[:3] in (b"", b"ERR")
    assert await survivors(port, 150, b"HELF") <= MAX_PEERS


async def page(port, noise):
    huge = b"POST /api/login HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    huge += b"Connection: close\r\nContent-Length: 99999\r\n\r\n" + b" " * 99_999
    for request in [noise, HEALTH.replace(b"health", b"x" * 10**5), huge]:
        assert (await refusal(port, request))[9:10] in (b"", b"4")
    assert await survivors(port, 150, HEALTH[:20]) <= limits.CONNECTIONS_PER_HOST
    reader, writer = await admitted(port)
    with closing(writer):
        count = 3 * limits.REQUESTS_PER_WINDOW
        writer.write(b"GET /none HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n" * count)
        # Closing with requests unread is a reset, which may overtake the 429.
        said = await asyncio.wait_for(until_closed(reader), PATIENCE)
        assert said.count(b" 404 ") <= 2 * limits.REQUESTS_PER_WINDOW


async def send(modbus_port, opcua_port, page_port, seed=0):
    """Fails unless each is refused. The PLC must be on the link meanwhile."""
    noise = b"\xfe" + Random(seed).randbytes(100_000)
    await asyncio.gather(
        modbus(modbus_port, noise), opcua(opcua_port, noise), page(page_port, noise)
    )


if __name__ == "__main__":
    asyncio.run(send(*map(int, sys.argv[1:])))
