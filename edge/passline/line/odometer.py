"""Where the belt is, and where it can have been at a given time.

The edge's clock and the PLC's encoder are tied together by cause and effect alone. A block that
arrived before a moment was sampled before it. A block that echoes a heartbeat issued after that
moment was sampled after it. No delay on the link can make either statement false.
"""

from collections import deque
from itertools import islice
from typing import NamedTuple

HISTORY = 8192
"""Blocks remembered: eight seconds at the quickest exchange."""
SPEED_WINDOW_MS = 100
LAG_BLOCKS = 8
LEAST_AGE_MS = 0.25
"""Of a block on arrival: even a very quick PLC must finish its scan, and send it."""


class Span(NamedTuple):
    """Belt positions, in encoder counts."""

    low: float
    high: float


class _EncoderReading(NamedTuple):
    received: float
    echoed: float
    position: int
    speed_before: float


class Odometer:
    def __init__(self, encoder_bits: int) -> None:
        self.position = 0
        """In counts, without wraps."""
        self.speed = 0.0
        """In counts a millisecond."""
        self.cycle_ms = 0.0
        """The usual time from one block to the next."""
        self._range = 1 << encoder_bits
        self._samples: deque[_EncoderReading] = deque(maxlen=HISTORY)
        self._recent: deque[_EncoderReading] = deque()

    def clear(self) -> None:
        self._samples.clear()
        self._recent.clear()
        self.speed = 0.0

    def unwrap(self, encoder: int) -> int:
        """The position nearest to the present one that has this encoder value."""
        half = self._range // 2
        return self.position + (encoder - self.position + half) % self._range - half

    def record(self, encoder: int, received: float, echoed: float) -> None:
        self.position = self.unwrap(encoder)
        sample = _EncoderReading(received, echoed, self.position, self.speed)
        self._samples.append(sample)
        recent = self._recent
        recent.append(sample)
        while len(recent) > 2 and received - recent[1].received >= SPEED_WINDOW_MS:
            recent.popleft()
        if (elapsed := received - recent[0].received) > 0:
            self.speed = (self.position - recent[0].position) / elapsed
            self.cycle_ms = elapsed / (len(recent) - 1)

    @property
    def lag(self) -> float:
        """How far the belt is beyond `position`, to judge by the least delayed of the last blocks.

        A block waits for a varying part of the PLC's scan. This only times triggers, and proves
        nothing.
        """
        now, speed = self._recent[-1].received, max(self.speed, 0)
        # The mean speed is too high while the belt brakes, which would look like late blocks.
        least_speed = max(min(speed, 2 * speed - self._recent[0].speed_before), 0)
        furthest = max(
            sample.position + least_speed * (now - sample.received)
            for sample in islice(reversed(self._recent), LAG_BLOCKS)
        )
        return min(furthest - self.position, speed * self.cycle_ms) + speed * LEAST_AGE_MS

    def has_passed(self, moment: float) -> bool:
        """Whether a block has come that was surely sampled after `moment`."""
        return bool(self._samples) and self._samples[-1].echoed > moment

    def span(self, earliest: float, latest: float) -> Span | None:
        """Rule 8: all positions that the belt can have had between two times. None if unknown."""
        positions: list[int] = []
        for sample in reversed(self._samples):
            if sample.echoed > latest:
                positions = [sample.position]
            elif not positions:
                return None
            else:
                positions.append(sample.position)
                if sample.received <= earliest:
                    return Span(min(positions), max(positions))
        return None
