"""The cameras' settings in site.sqlite. It waits for the disk.

A value from the page replaces line.toml's as long as line.toml keeps the value that it had then.
The settings that were last in use are kept too, so that a change in line.toml is noticed.
"""

import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from passline.config.schema import LineConfig, Station
from passline.store import audit
from passline.store.actor import Actor
from passline.store.site_db import reading

KEYS = ("exposure_us", "gain", "region")
"""What the page can set."""
PICTURE_KEYS = (*KEYS, "pixel_format", "resolution", "features")
"""With the camera itself, these decide how a picture looks."""
LINK_FEATURES = ("Gev", "DeviceLink")
"""Features that start so decide only how a picture reaches the PC."""
ACTION = "camera set"

Settings = dict[str, Any]


class StoredCamera(NamedTuple):
    station: Station
    """With the values that are in use."""
    since: float = 0
    """When its pictures last changed, also through the station whose camera it borrows."""


class CameraChange(NamedTuple):
    station: str
    before: Settings | None
    """None at the station's first start, when nothing is known of earlier settings."""
    after: Settings

    @property
    def keys(self) -> list[str]:
        before = self.after if self.before is None else self.before
        every = before | self.after
        return [key for key in every if _ordered(before.get(key)) != _ordered(self.after.get(key))]

    @property
    def moves_pixels(self) -> bool:
        return not {"region", "resolution"}.isdisjoint(self.keys)

    @property
    def in_words(self) -> tuple[str, str]:
        return _in_words(self.before or {}, self.keys), _in_words(self.after, self.keys)


def read_camera(state: Path, configured: Station) -> StoredCamera:
    query = "SELECT coalesce(max(since), 0) FROM picture_settings WHERE station = ?"
    with reading(state) as connection:
        [since] = connection.execute(query, [configured.name]).fetchone()
        return StoredCamera(_in_force(connection, configured), since)


def read_opened_camera(config: LineConfig, configured: Station) -> Station:
    """For a command that opens a station's camera itself, also one that the station borrows."""
    station = read_camera(config.state, configured).station
    for owner in config.station:
        if owner.name == station.camera.owner:
            settings = read_camera(config.state, owner).station.adjusted_for(station)
            return settings.model_copy(update={"name": station.name})
    return station


def write_camera(connection: sqlite3.Connection, configured: Station, after: Station) -> None:
    connection.executemany(
        "REPLACE INTO cameras VALUES (?, ?, ?, ?)",
        [(after.name, key, _text(after, key), _basis(configured, key)) for key in KEYS],
    )


def forget_replaced(connection: sqlite3.Connection, config: LineConfig) -> None:
    """What line.toml has replaced must not return if line.toml is changed back."""
    connection.executemany(
        "DELETE FROM cameras WHERE station = ? AND key = ? AND configured != ?",
        [(station.name, key, _basis(station, key)) for station in config.station for key in KEYS],
    )


def read_recorded(connection: sqlite3.Connection) -> dict[str, Settings]:
    """What each station last ran with, also one that has left line.toml."""
    rows = connection.execute("SELECT station, settings FROM picture_settings")
    return {station: json.loads(text) for station, text in rows}


def read_present(connection: sqlite3.Connection, config: LineConfig) -> dict[str, Settings]:
    """A folder of photos has no settings."""
    return {
        station.name: _picture_settings(connection, config, station)
        for station in config.station
        if config.owner_of(station).camera.kind != "folder"
    }


def are_alike(station: str, settings: Settings, other: str, others: Settings) -> bool:
    """The keys with which a station adjusts a borrowed camera start with its name."""
    renamed = {
        station + key.removeprefix(other) if key.startswith(f"{other}.") else key: value
        for key, value in others.items()
    }
    return not CameraChange(station, renamed, settings).keys


def read_changes(connection: sqlite3.Connection, config: LineConfig) -> list[CameraChange]:
    """For each station whose settings are not those on record."""
    before, now = read_recorded(connection), read_present(connection, config)
    changes = (CameraChange(name, before.get(name), after) for name, after in now.items())
    return [change for change in changes if change.before is None or change.keys]


def record_change(
    connection: sqlite3.Connection, actor: Actor, change: CameraChange, since: float
) -> None:
    row = change.station, json.dumps(change.after), since if change.keys else 0
    connection.execute("REPLACE INTO picture_settings VALUES (?, ?, ?)", row)
    if change.keys:
        audit.append(connection, actor, ACTION, subject(change.station), *change.in_words)


def subject(station: str) -> str:
    return f"station {station}"


def in_words(station: Station) -> str:
    return _in_words(station.model_dump(include=set(KEYS)), KEYS)


def _in_words(settings: Settings, keys: Iterable[str]) -> str:
    values = ((key, settings.get(key)) for key in keys)
    return ", ".join(
        f"{key} not set" if value is None else f"{key} = {json.dumps(value, ensure_ascii=False)}"
        for key, value in values
    )


def _in_force(connection: sqlite3.Connection, configured: Station) -> Station:
    query = "SELECT key, value, configured FROM cameras WHERE station = ?"
    rows = connection.execute(query, [configured.name])
    values = {key: json.loads(text) for key, text, then in rows if then == _basis(configured, key)}
    if values.get("region"):
        values["region"] = tuple(values["region"])
    return configured.model_copy(update=values)


def _picture_settings(
    connection: sqlite3.Connection, config: LineConfig, station: Station
) -> Settings:
    """As JSON gives them back. Those of a borrowed camera have the owner's too."""
    owner = _without_link_features(_in_force(connection, config.owner_of(station)))
    settings = owner.model_dump(mode="json", include=set(PICTURE_KEYS), exclude_defaults=True)
    if station.camera.owner:
        own = _without_link_features(_in_force(connection, station)).adjustments
        settings |= {f"{station.name}.{key}": value for key, value in own.items()}
    kind, target, _ = owner.camera
    is_real = not owner.camera.plays_files and kind != "sim"
    return {"camera": f"{kind}:{target}" if is_real else kind} | settings


def _without_link_features(station: Station) -> Station:
    features = station.features.items()
    kept = {name: value for name, value in features if not name.startswith(LINK_FEATURES)}
    return station.model_copy(update={"features": kept})


def _ordered(value: object) -> object:
    """The order of features counts, because one may select what the next one sets."""
    return list(value.items()) if isinstance(value, dict) else value


def _basis(configured: Station, key: str) -> str:
    """Another kind of camera may refuse a value from the page, which nobody could then remove."""
    return json.dumps([configured.camera.kind, getattr(configured, key)])


def _text(station: Station, key: str) -> str:
    return json.dumps(getattr(station, key))
