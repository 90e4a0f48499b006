"""What the edge's processes say to each other, beside the messages of `line.messages`."""

from collections.abc import Mapping
from enum import Enum, auto
from pathlib import Path
from typing import Literal, NamedTuple

from passline.causes import Cause
from passline.config.schema import Station
from passline.line.messages import ActiveModels, ModelRef, Slot
from passline.snapshot import Comparison


class Load(NamedTuple):
    """To a station: hold these models, warmed up, and no others. Answered by `Reply`."""

    request: int
    models: frozenset[str]


class Reply(NamedTuple):
    """To the sender of a numbered request: it is done, or `failure` says why it is not."""

    request: int
    failure: str | None = None


class Committed(NamedTuple):
    """From the services: the edge need no longer hold containers up to this number."""

    number: int


class ServiceAlarms(NamedTuple):
    """From the services, for the PLC."""

    records: bool
    process: int


class BatchText(NamedTuple):
    """From the services to each station: the running batch's name, for `code` gauges."""

    text: str | None
    """None if it has no name, and while the next batch is being started."""


class Ping(NamedTuple):
    """From the services. Answered by `Reply`, once all that they sent before is in force."""

    request: int


class ChangeModels(NamedTuple):
    """From the services: have the stations load these models too. Answered by `Reply`."""

    request: int
    active_models: ActiveModels
    adopt: bool
    """Whether they then become the active ones."""


class ChangeCamera(NamedTuple):
    """From the services: open this station's camera with these settings. Answered by `Reply`."""

    request: int
    station: Station


class NoContainers(NamedTuple):
    """To a station: the edge was not Online at this time, so no container awaited a picture."""

    at: float


class Stream(Enum):
    ARCHIVE = auto()
    """Asked with None."""
    SHADOW = auto()
    """Asked with the set of recipes that have a shadow model."""
    CAPTURE = auto()
    """Asked with whether `passline capture` wants frames."""
    LIVE = auto()
    """Asked with the key of the frame that the image process already has."""
    PREVIEW = auto()
    """Asked with None, and answered with a `PreviewHeader`."""


class OpenStream(NamedTuple):
    station: str
    stream: Stream


class FrameInfo(NamedTuple):
    """What a station made of a frame."""

    slot: Slot
    frame: int
    serial: int
    """Of two for one frame, the one with the higher serial stands."""
    time: float
    model_ref: ModelRef
    cause: Cause
    score: float | None
    kind: str | None
    exposed: float = 0
    """By `now_ms`."""


class FrameHeader(NamedTuple):
    info: FrameInfo | None
    """None if no frame came for a while."""
    shape: tuple[int, ...] | None
    """Of the pixels that follow. Without any, `info` only corrects an earlier one."""
    skipped: Mapping[Slot, int]
    """Since the last header."""
    skipped_rejects: int = 0
    """Those among them that the archive should have kept."""


class PreviewHeader(NamedTuple):
    exposed: float = 0
    """By `now_ms`."""
    shape: tuple[int, ...] | None = None
    """Of the pixels that follow. None if the camera has given no frame yet."""


class ShadowResult(NamedTuple):
    """A shadow model's."""

    model: str
    cause: Cause
    score: float | None


class SetShadows(NamedTuple):
    """Run these models in shadow. Answered by `ImageStatus`."""

    shadows: Mapping[Slot, str]


class ImageStatus(NamedTuple):
    started: float = 0
    """Tells one image process from the next."""
    trouble: str | None = None
    comparisons: Mapping[Slot, Comparison] = {}
    skipped: int = 0
    warnings: Mapping[str, str] = {}
    """By what they concern: pictures of rejects are being skipped, or soon will be."""


class ShowLive(NamedTuple):
    station: str
    width: int


class ShowPreview(NamedTuple):
    """Answered by `PreviewPicture`, or by None if there is no frame."""

    station: str
    width: int
    area: tuple[int, int, int, int] | None = None
    """Where to measure, in place of the whole frame."""
    mark_clipping: bool = False


class PreviewPicture(NamedTuple):
    jpeg: bytes
    size: tuple[int, int]
    """The frame's own width and height."""
    age_ms: float
    focus: float
    brightness: float
    """From 0 to 1, like the shares of pixels that follow."""
    too_dark: float
    too_bright: float
    histogram: list[float]


class SavePreview(NamedTuple):
    """Save a frame of that station as a photo in the folder. Answered by the photo's name."""

    station: str
    folder: Path
    new: bool
    """Whether it has to be exposed from now on."""


class ShowMarked(NamedTuple):
    picture: int
    width: int


class PlaceDefect(NamedTuple):
    """It is answered with a `Placed`. From then on, `ShowMarked` outlines what was found."""

    picture: int


Placed = Literal["by_model", "by_covering", "not_found", "later", "no_model"]
