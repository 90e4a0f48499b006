"""The pictures that every change is tried on, for each station and recipe. It waits for the disk.

They are hard links to the archive's files, so they cost no writing and outlive the archive's quota.
A file's name says all that is known about it, so there is no index that could be damaged.
"""

import logging
import os
import threading
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import BaseModel, TypeAdapter, ValidationError

from passline.causes import Cause
from passline.errors import PasslineError
from passline.line.messages import Outcome, Slot
from passline.model.class_names import Meaning, meaning
from passline.store import archive_index, outdated_models, registry
from passline.store.labels import training_folder
from passline.store.losses import report_loss
from passline.store.site_db import reading
from passline.text import short_hash
from passline.whole_file import write_whole

log = logging.getLogger(__name__)


class Known(StrEnum):
    """What is known about the container in a picture."""

    ACCEPTED = auto()
    REJECTED = auto()
    DEFECTIVE = auto()
    """A user labelled it so, or it is a test container."""
    NOTHING = auto()


class Sample(BaseModel, frozen=True):
    path: Path
    known: Known
    model: str = ""
    """The short hash of the model that judged it on the line."""


class Risk(StrEnum):
    PASSES_KNOWN_BAD = auto()
    PASSES_GROSS_FAULTS = auto()
    FAR_THRESHOLD = auto()
    FAR_LIMIT = auto()
    CHECKS_LESS = auto()
    REJECTS_GOOD = auto()
    OTHER_PRODUCT = auto()
    CAMERA_CHANGED = outdated_models.RISK


FOLDER = "validation"
COUNTS_FILE = "validation.json"
"""How many pictures each folder should hold. It lies outside them, to outlast their deletion."""
NEWEST = {Known.ACCEPTED: 20, Known.REJECTED: 20, Known.DEFECTIVE: 10}
WORST_REJECTS = 10
"""Kept beside the newest, so that a run of false rejects does not push the real defects out."""
LABELLED = 20
UNSORTED = 12
SEARCHED = 200
FEW = 4
_COUNTS = TypeAdapter(dict[str, int])


class _Kept(NamedTuple):
    time: int
    frame: int
    model: str
    threshold: float | None
    score: float
    path: Path

    @property
    def name(self) -> str:
        return f"{self.time}_{self.frame}_{self.model}_{self.threshold}_{self.score:.6g}.png"

    @classmethod
    def archived(cls, picture: archive_index.Picture) -> Self:
        time, model = round(1000 * picture.time), short_hash(picture.model)
        return cls(time, picture.frame, model, picture.threshold, picture.score or 0, picture.path)

    @classmethod
    def named(cls, path: Path) -> Self:
        time, frame, model, threshold, score = path.stem.split("_")
        override = None if threshold == "None" else float(threshold)
        return cls(int(time), int(frame), model, override, float(score), path)


class ValidationSet:
    def __init__(self, state: Path) -> None:
        self._state, self._lock = state, threading.Lock()
        self._test_frames: dict[Slot, deque[int]] = defaultdict(
            lambda: deque(maxlen=NEWEST[Known.DEFECTIVE])
        )

    def note_test_container(self, outcome: Outcome) -> None:
        """It is known to be bad only for the stations that found its defect."""
        for view, result in zip(outcome.plan.views, outcome.results, strict=False):
            if result and result.cause is Cause.DEFECT:
                self._test_frames[Slot(outcome.plan.recipe, view.station)].append(result.frame)

    def risk_entries(self, slot: Slot) -> list[registry.RiskEntry]:
        with reading(self._state) as connection:
            return registry.read_risks(connection, slot)

    def update(self, slot: Slot) -> dict[Known, list[_Kept]]:
        """Keep what is new in the archive."""
        rejects = self._newest(slot, "rejects", SEARCHED)
        fresh = {
            Known.ACCEPTED: self._newest(slot, "accepted", NEWEST[Known.ACCEPTED]),
            Known.REJECTED: [one for one in rejects if one.cause is Cause.DEFECT],
            Known.DEFECTIVE: self._find(slot, list(self._test_frames[slot])),
        }
        entries, kept = self.risk_entries(slot), {}
        with self._lock:
            counts = self._read_counts()
            expected = self._report_deleted(counts)
            for known, pictures in fresh.items():
                name = f"{FOLDER}/recipe-{slot.recipe}-{slot.station}/{known}"
                folder, archived = self._state / name, map(_Kept.archived, pictures)
                trusted = [one for one in archived if _is_trusted(one, known, entries)]
                kept[known] = _keep(folder, known, trusted)
                if count := sum(one.path.parent == folder for one in kept[known]):
                    expected[name] = max(count, expected.get(name, 0))
            if expected != counts:
                with suppress(OSError):  # a failing disk has its own alarm
                    write_whole(self._state / COUNTS_FILE, [_COUNTS.dump_json(expected)])
        return kept

    def samples(self, slot: Slot) -> list[Sample]:
        """At most 92, the newest first. A user's label counts for more than any verdict."""
        labelled = list(training_folder(self._state, slot).glob("[!.]*/*.png"))
        labels, entries = {path.stem for path in labelled}, self.risk_entries(slot)
        unsorted = map(_Kept.archived, self._newest(slot, "all", UNSORTED))
        found = {one.frame: (one, Known.NOTHING) for one in unsorted}
        for known, kept in self.update(slot).items():
            for one in kept:
                trusted = _is_trusted(one, known, entries) and str(one.frame) not in labels
                found[one.frame] = one, known if trusted else Known.NOTHING
        defects = [path for path in labelled if meaning(path.parent.name) is not Meaning.GOOD]
        defects.sort(key=lambda path: (len(path.stem), path.stem), reverse=True)  # by frame
        return [
            *(
                Sample(path=one.path, known=known, model=one.model)
                for one, known in sorted(found.values(), reverse=True, key=lambda pair: pair[0][:2])
            ),
            *(Sample(path=path, known=Known.DEFECTIVE) for path in defects[:LABELLED]),
        ]

    def _newest(
        self, slot: Slot, which: archive_index.Selection, count: int
    ) -> list[archive_index.Picture]:
        try:
            return archive_index.newest(self._state, which, count, slot)
        except PasslineError as error:  # the archive raises its own alarm
            log.debug("Only the kept pictures can be used: %s", error)
            return []

    def _find(self, slot: Slot, frames: Iterable[int]) -> list[archive_index.Picture]:
        found, query = [], "SELECT id FROM pictures WHERE station = ? AND frame = ?"
        for frame in frames:
            with suppress(PasslineError), archive_index.using_index(self._state) as connection:
                for (number,) in connection.execute(query, [slot.station, frame]).fetchall():
                    found.append(archive_index.find(self._state, number))
        return sorted(found, key=lambda picture: -picture.id)

    def _read_counts(self) -> dict[str, int]:
        with suppress(OSError, ValidationError):  # then it starts again from what is there
            return _COUNTS.validate_json((self._state / COUNTS_FILE).read_bytes())
        return {}

    def _report_deleted(self, counts: dict[str, int]) -> dict[str, int]:
        """A folder never shrinks by itself. Gives the counts to expect from now on."""
        left = {name: min(len(_stored(self._state / name)), counts[name]) for name in counts}
        if deleted := sum(counts.values()) - sum(left.values()):
            sentence = (
                f"Pictures were deleted from the folder {FOLDER} in the state folder: {deleted}. "
                "A new model or threshold is no longer tried on them, unless the archive still "
                "has them. Copy them from a backup, or run test containers."
            )
            try:
                report_loss(self._state, FOLDER, sentence)
            except PasslineError as error:  # it is tried again at the next update
                log.debug("A loss could not be audited: %s", error)
                return dict(counts)
        return left


def few_of(samples: Sequence[Sample]) -> list[Sample]:
    """The newest of each kind, for a model that will decide nothing."""
    kinds = ([one for one in samples if one.known is known][:FEW] for known in Known)
    kept = set().union(*kinds)
    return [one for one in samples if one in kept]


def _is_trusted(kept: _Kept, known: Known, entries: Sequence[registry.RiskEntry]) -> bool:
    """A blind model's accepts prove nothing, nor do the rejects of one that rejects good ones."""
    risk = {Known.ACCEPTED: Risk.PASSES_GROSS_FAULTS, Known.REJECTED: Risk.REJECTS_GOOD}.get(known)
    return not any(
        risk in risks and (short_hash(one.model), one.threshold) == (kept.model, kept.threshold)
        for _, one, risks in entries
    )


def _stored(folder: Path) -> dict[int, _Kept]:
    """By their frames, the newest first."""
    stored = {}
    for path in sorted(folder.glob("*.png"), reverse=True):
        with suppress(ValueError):  # not ours
            named = _Kept.named(path)
            stored[named.frame] = named
    return stored


def _keep(folder: Path, known: Known, fresh: list[_Kept]) -> list[_Kept]:
    stored = _stored(folder)
    # The archive's order goes first, as the clock may have been set back.
    every = list(({one.frame: one for one in fresh} | stored).values())
    wanted, older = every[: NEWEST[known]], every[NEWEST[known] :]
    if known is Known.REJECTED:  # only one model's scores can be compared
        older.sort(key=lambda one: (one.model == wanted[0].model, one.score), reverse=True)
        wanted += older[:WORST_REJECTS]
    kept = [one if one.frame in stored else _linked(one, folder) for one in wanted]
    if all(one.path.parent == folder for one in kept):  # else the old ones are all there is
        for one in set(stored.values()) - set(kept):
            with suppress(OSError):
                one.path.unlink()
    return kept


def _linked(picture: _Kept, folder: Path) -> _Kept:
    """If that fails, the archive's own file serves for now."""
    target = folder / picture.name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        try:
            os.link(picture.path, target)
        except OSError:  # not every file system has links
            write_whole(target, [picture.path.read_bytes()])
    except OSError:
        return picture
    return picture._replace(path=target)
