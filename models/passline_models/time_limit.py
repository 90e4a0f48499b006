"""The time that a photo may take: meeting it with less detail, and saying what a rate needs."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from passline.config.speed import frame_budget_ms, rate_on_one_core, workers_needed
from passline.errors import CheckFailedError
from passline_models.dataset import Dataset
from passline_models.trained import GENERAL_METHODS, Trained, train_method

MIN_DETAIL = 64
DETAIL_STEP = 0.8
"""Detail falls in whole steps, so that a time that is measured a little otherwise gives the same
model."""


class TimeLimit:
    def __init__(self, max_ms: float | None = None, rate: int | None = None, workers: int = 1):
        """`rate` is in photos an hour, and takes the place of `max_ms`."""
        self.ms = frame_budget_ms(rate, workers) if rate else max_ms or math.inf
        self._rate = rate
        self._lowered: dict[str, str] = {}
        """For each method that lost detail, what the user is told."""

    def allows(self, members: Iterable[Trained]) -> bool:
        """Without a limit, no clock is read."""
        return self.ms == math.inf or sum(one.milliseconds for one in members) <= self.ms

    def train_together(
        self, given: Mapping[str, Mapping[str, Any]], photos: Dataset, seed: int
    ) -> list[Trained]:
        """Methods that share the time. `deep` comes last, as it has the most to give up."""
        done: dict[str, Trained] = {}
        for method in sorted(given, key=lambda name: (name in GENERAL_METHODS, name == "deep")):
            done[method] = self.train(method, given[method], photos, seed, [*done.values()])
        return [done[method] for method in given]

    def train(
        self,
        method: str,
        given: Mapping[str, Any],
        photos: Dataset,
        seed: int,
        beside: Sequence[Trained] = (),
    ) -> Trained:
        """With less `detail` while it is too slow. The result may still be."""
        trained = train_method(method, given, photos, seed)
        if method not in GENERAL_METHODS or self.allows([*beside, trained]):
            return trained
        left_ms = self.ms - sum(one.milliseconds for one in beside)
        full, full_ms, steps = trained.fitted.validation["detail"], trained.milliseconds, 0
        while 0 < left_ms < trained.milliseconds:
            # Time falls about as the pixels do.
            steps += math.ceil(math.log(left_ms / trained.milliseconds, DETAIL_STEP**2))
            if (detail := int(full * DETAIL_STEP**steps)) < MIN_DETAIL:
                break
            trained = train_method(method, {**given, "detail": detail}, photos, seed)
            cores = self._cores(", and ", full_ms + self.ms - left_ms, "would need")
            self._lowered[method] = (
                f"Warning: to stay within {self.ms:.3g} ms a photo, '{method}' reads less detail "
                f"({detail} instead of {full}), so it may miss small defects. With all detail it "
                f"takes {full_ms:.3g} ms{cores}."
            )
        return trained

    def warnings(self, members: Iterable[Trained]) -> list[str]:
        return [self._lowered[one.method] for one in members if one.method in self._lowered]

    def refusal(self, name: str, milliseconds: float) -> CheckFailedError:
        option = "--workers" if self._rate else "--max-ms"
        even = ", even with less detail" if self._lowered.keys() & name.split("+") else ""
        return CheckFailedError(
            f"No file was written: '{name}' takes {milliseconds:.2f} ms a photo here{even}, and "
            f"the limit is {self.ms:.3g} ms{self._cores('. So ', milliseconds)}. Allow more with "
            f"{option}, or give a closer --roi."
        )

    def speed(self, milliseconds: float, has_gauges: bool) -> str:
        """What rate a model allows."""
        rate = rate_on_one_core(milliseconds)
        return (
            f"{'Without the gauges, one' if has_gauges else 'One'} core of this PC keeps up with "
            f"about {rate:,.0f} photos an hour{self._cores(', so ', milliseconds)}."
        )

    def _cores(self, opening: str, milliseconds: float, verb: str = "need") -> str:
        if not self._rate:
            return ""
        cores = max(workers_needed(milliseconds, self._rate), 1)
        return f"{opening}{self._rate:,} an hour {verb} {cores} core{'s' * (cores > 1)}"
