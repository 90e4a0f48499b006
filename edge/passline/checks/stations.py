"""Checking the stations: their models load, their cameras give frames, and the two fit."""

from contextlib import closing

import numpy as np

import passline
from passline.cameras import Camera, CameraLostError, Frame, open_camera
from passline.checks import Remark
from passline.checks.computer import check_computer
from passline.clock import now_ms
from passline.config.schema import FIRST_RECIPE, LineConfig, Station
from passline.config.speed import StationTiming
from passline.errors import PasslineError
from passline.model.model import Model
from passline.model.selftest import probe_image
from passline.store.active_models import read_active_models, read_configured, subject
from passline.store.camera_values import read_changes, read_opened_camera
from passline.store.outdated_models import is_outdated
from passline.store.registry import read_histories
from passline.store.site_db import reading
from passline.vision.gauges.selftest import frame_from

NO_MODEL = (
    "it has no model, so it rejects every container. Train one in the page's Set-up view, or name "
    'your model file in line.toml, as in model = "finish.onnx".'
)
CAMERA_CHANGED = (
    "it last ran with {}, and now has {}. The next start blocks the station's models, until you "
    "train again or confirm them in step 5 of the page's Set-up view."
)
OUTDATED = (
    "its model last ran with other camera settings, so the edge does not use it here. Train again, "
    "or push this file to the running edge and confirm it."
)


def check_models(config: LineConfig) -> list[Remark]:
    if not all(path.is_file() for one in config.station for path in config.models(one).values()):
        return []  # the station's own check has said so
    try:
        configured, model_store = read_configured(config)
        active_models = read_active_models(config, configured, model_store)
        with reading(config.state) as connection:
            changes = [change for change in read_changes(connection, config) if change.keys]
            stored = read_histories(connection)
            outdated = [
                slot
                for slot, (model, *_) in active_models.items()
                if model
                and (slot not in stored or stored[slot].model_ref.model != model)
                and is_outdated(connection, config, slot.station, model)
            ]
    except PasslineError as error:
        return [Remark("models", False, str(error))]
    changed = [
        Remark(f"{one.station} camera", True, CAMERA_CHANGED.format(*one.in_words), True)
        for one in changes
    ]
    return (
        changed
        + [Remark(subject(slot), True, OUTDATED, True) for slot in outdated]
        + [
            Remark(subject(slot), True, NO_MODEL, True)
            for slot, model_ref in active_models.items()
            if not model_ref.model
        ]
        + [
            Remark(
                subject(slot),
                True,
                f"{model_store.path(model_ref.model)} is active, not the one checked",
            )
            for slot, model_ref in active_models.items()
            if model_ref.model not in ("", configured[slot].model)
        ]
    )


FRAME_WAIT_MS = 2000
TIMED_RUNS = 20


def check_station(config: LineConfig, station: Station) -> tuple[list[Remark], StationTiming]:
    remarks, timing = [], StationTiming()
    camera = f"{station.name} camera"
    frame = stream = None
    try:
        with closing(open_camera(read_opened_camera(config, station))) as opened:
            if station.camera.owner:
                with opened.adjusted(station):  # as the edge will for each of its pictures
                    pass
            stream = opened.stream_facts()
            frame, readout_ms, repeats = _take_frame(station, opened)
    except (PasslineError, CameraLostError) as error:
        remarks.append(Remark(camera, False, str(error)))
    else:
        if frame:
            height, width = frame.image.shape[:2]
            timing = StationTiming(0, readout_ms, frame.latest - frame.earliest)
            text = f"{width}×{height}, exposure time known to {timing.exposure_doubt_ms:.1f} ms"
            remarks.append(_camera_remark(station, text, repeats))
        elif station.trigger == "hardware":
            remarks.append(
                Remark(camera, True, "open; pass a container to check a frame too", True)
            )
        else:
            hint = " It needs `passline sim` to be running." * (station.camera.kind == "sim")
            remarks.append(Remark(camera, False, f"it opens, but gives no frame.{hint}"))
    remarks += check_computer(station, stream)
    for recipe, path in config.models(station).items():
        subject = f"{station.name} model" + ("" if recipe == FIRST_RECIPE else f", recipe {recipe}")
        try:
            model = passline.load(path)
        except PasslineError as error:
            remarks.append(Remark(subject, False, str(error)))
            continue
        form, took = model.card.image, _time_inspection(model)
        timing = timing._replace(inspection_ms=max(timing.inspection_ms, took))
        if frame and not form.fits(frame.image):
            text = f"it takes {form.width}×{form.height}. Set the camera's region, or train again."
            remarks.append(Remark(subject, False, text))
        elif frame and form.colour and frame.image.ndim == 2:
            text = "it takes colour, but the frame is grey. Set pixel_format, or train again."
            remarks.append(Remark(subject, False, text))
        else:
            text = f"{model.card.method}, self-test passed, {took:.1f} ms a frame"
            remarks.append(Remark(subject, True, text))
    return remarks, timing


def _camera_remark(station: Station, text: str, repeats: bool) -> Remark:
    subject = f"{station.name} camera"
    if station.camera.plays_files:
        files = f"it judges files from {station.camera.path}, and not the containers on the belt"
        return Remark(subject, True, f"{files}. Name a real camera before production.", True)
    if repeats:
        same = "two frames were exactly the same. Check the light, or restart a frozen camera."
        return Remark(subject, True, f"{text}, but {same}", True)
    return Remark(subject, True, text)


def _take_frame(station: Station, camera: Camera) -> tuple[Frame | None, float, bool]:
    """Also gives the time of its read-out, and whether the next frame was the same."""
    camera.idle()
    frame, give_up = None, now_ms() + FRAME_WAIT_MS
    while frame is None and now_ms() < give_up:
        frame = camera.expose(1) if station.trigger == "software" else camera.next_frame(200)
    if frame is None:
        return None, 0, False
    readout_ms = now_ms() - frame.latest
    second = camera.expose(2) if station.trigger == "software" else camera.next_frame(200)
    return frame, readout_ms, second is not None and np.array_equal(frame.image, second.image)


def _time_inspection(model: Model) -> float:
    """On the pictures of its self-test, whatever the frame gate says, so that every step runs."""
    form, gauges, times = model.card.image, model.gauges, []
    region = probe_image(form.region_shape, 0)
    test = gauges.settings.self_test if gauges else None
    container = frame_from(test.png_base64, form.width, form.height) if test else region
    for _ in range(TIMED_RUNS):
        start = now_ms()
        model.card.gate.read(region, form.visible)
        model.run_graph(model.extractor.extract(form.covered(region)).inputs)
        if gauges:
            gauges.inspect(container)
        times.append(now_ms() - start)
    return sorted(times)[-2]
