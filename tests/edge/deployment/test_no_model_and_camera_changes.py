"""A station that starts without a model, and what a change of its camera does to its models."""

import pytest

from passline.checks.stations import check_models
from passline.config.file import load_config
from passline.config.schema import LineConfig
from passline.errors import CheckFailedError
from passline.line.messages import ModelRef, Slot
from passline.services.deployment import startup
from passline.services.deployment.camera_change import follow_cameras
from passline.store.camera_values import read_changes
from passline.store.site_db import changing
from tests.edge.deployment.candidates import GOLDEN, version
from tests.edge.deployment.deployment_rig import QUALITY, SLOT, digest

BARE = "[[station]]\nname = 'finish'\ncamera = 'folder:photos'\n"


@pytest.fixture
def bare(start_deployment, tmp_path):
    (tmp_path / "line.toml").write_text(BARE)
    return start_deployment()


def change_camera(rig):
    async def change():
        async with rig.deployment.changing_camera(["finish"], QUALITY):
            return rig.active_models[SLOT]

    return rig.run(change())


def test_the_first_model_goes_through_shadow_and_outlasts_a_restart(bare, start_deployment):
    assert bare.active_models == {SLOT: ModelRef()}
    assert "no model" in bare.trail[-1].after
    assert "There is no model" in bare.set_threshold(5).summary
    assert "Every container is still rejected" in bare.push(GOLDEN, shadow=True).summary
    assert bare.active == ""
    assert bare.run(bare.deployment.promote(SLOT, QUALITY)).done
    assert "no earlier model" in bare.run(bare.deployment.roll_back(SLOT, QUALITY)).summary
    assert start_deployment().active == digest(GOLDEN)


def test_removing_the_model_from_line_toml_removes_only_that_model(rig, start_deployment):
    named = (rig.folder / "line.toml").read_text()
    (rig.folder / "line.toml").write_text(BARE)
    assert start_deployment().active == ""
    (rig.folder / "line.toml").write_text(named)
    assert start_deployment().push(version(2)).done
    (rig.folder / "line.toml").write_text(BARE)
    assert start_deployment().active == digest(version(2))


def test_check_warns_of_a_station_without_a_model(cli, tmp_path, bottle_photos):
    (tmp_path / "line.toml").write_text(BARE.replace("photos", str(bottle_photos)))
    output = cli("check", tmp_path / "line.toml", "--no-plc").output
    assert "WARN  station finish, recipe 1: it has no model" in output


def test_a_threshold_without_a_model_is_refused(cli, tmp_path):
    (tmp_path / "line.toml").write_text(BARE + "threshold = 2")
    assert "but no model" in cli("check", tmp_path / "line.toml", status=2).output


def test_after_a_camera_change_no_earlier_model_decides_unconfirmed(rig, start_deployment):
    assert rig.push(version(2)).done and rig.push(version(3), shadow=True).done
    assert change_camera(rig).blocked  # before the camera is touched
    rig = start_deployment()
    assert rig.active_models[SLOT].blocked and "camera's settings" in rig.model_status.refusal
    lower = 0.99 * rig.model_status.threshold
    for answer in (
        rig.set_threshold(lower),
        rig.run(rig.deployment.roll_back(SLOT, QUALITY)),
        rig.run(rig.deployment.promote(SLOT, QUALITY)),
        rig.push(version(2)),
        same := rig.set_threshold(None),
    ):
        assert not answer.done and "camera's settings" in answer.summary
    assert rig.set_threshold(None, confirm=same.confirm).done
    assert rig.active_models[SLOT] == ModelRef(digest(version(2)))
    assert change_camera(rig).blocked
    assert rig.set_threshold(lower, confirm=rig.set_threshold(lower).confirm).done
    assert rig.set_threshold(0.99 * lower).done  # one confirmation serves its later thresholds
    assert change_camera(rig).blocked and not rig.set_threshold(0.98 * lower).done
    assert rig.push(version(4)).done and not rig.active_models[SLOT].blocked


def test_a_change_in_line_toml_blocks_as_one_on_the_page(start_deployment, tmp_path, monkeypatch):
    def write(keys):
        belt = "[belt]\ncounts_per_mm = 1\ncontainer_mm = 60\nreject_mm = 900"
        station = BARE.replace("folder:photos", "pylon:1") + "model = 'finish.onnx'\noffset_mm = 99"
        (tmp_path / "line.toml").write_text(f"{station}\n{keys}\n{belt}")

    def full_disk(_):
        raise CheckFailedError("the disk is full")

    write("gain = 1")
    assert not start_deployment().active_models[SLOT].blocked
    write("gain = 2\nthreshold = 1.5")
    [remark] = check_models(load_config(tmp_path / "line.toml"))
    assert "gain = 1.0, and now has gain = 2.0" in remark.text
    with monkeypatch.context() as patch, pytest.raises(CheckFailedError, match="cannot be rec"):
        patch.setattr(startup, "changing", full_disk)
        start_deployment()
    rig = start_deployment()
    assert rig.active_models[SLOT].blocked and "camera's settings" in rig.model_status.refusal
    [entry] = [one for one in rig.trail if one.action == "camera set"]
    assert (entry.via, entry.before, entry.after) == ("line.toml", "gain = 1.0", "gain = 2.0")
    assert rig.set_threshold(None, confirm=rig.set_threshold(None).confirm).done
    assert not start_deployment().active_models[SLOT].blocked
    write("gain = 3")  # with a model that was made for it
    (tmp_path / "finish.onnx").write_bytes(version(2))
    assert start_deployment().active_models[SLOT] == ModelRef(digest(version(2)))


def write_stations(folder, *stations, recipe=""):
    belt = "[belt]\ncounts_per_mm = 1\ncontainer_mm = 60\nreject_mm = 900\n"
    second = f"[[recipe]]\nnumber = 2\n{recipe}" if recipe else ""
    (folder / "line.toml").write_text("".join([*stations, belt, second]))


def station(name, keys="", camera="pylon:1", model="model = 'finish.onnx'"):
    return f"[[station]]\nname = '{name}'\ncamera = '{camera}'\noffset_mm = 99\n{model}\n{keys}\n"


def blocked(rig):
    return [tuple(slot) for slot, model_ref in rig.active_models.items() if model_ref.blocked]


@pytest.mark.parametrize(
    ("starts", "is_blocked"),
    [
        ([station("neck", "gain = 1")], False),
        ([station("neck", "gain = 2")], True),
        ([station("neck", "gain = 1", "pylon:2")], True),
        ([station("finish", "gain = 2"), station("neck", "gain = 2")], True),
        ([station("mouth", "gain = 2"), station("neck", "gain = 2")], True),
        ([station("neck", camera="folder:photos"), station("neck", "gain = 2")], True),
        ([station("neck", camera="folder:photos"), station("neck", "gain = 1")], False),
        ([station("finish", "gain = 1") + station("neck", "gain = 2", "pylon:2")], False),
    ],
    ids=[
        "renamed",
        "renamed and changed",
        "renamed with another camera",
        "changed, then renamed",
        "renamed twice",
        "changed by way of a folder",
        "unchanged by way of a folder",
        "shared with a second camera",
    ],
)
def test_a_new_station_name_does_not_escape_the_block(
    start_deployment, tmp_path, starts, is_blocked
):
    for stations in [station("finish", "gain = 1"), *starts]:
        write_stations(tmp_path, stations)
        rig = start_deployment()
    assert blocked(rig) == [(1, "neck")] * is_blocked
    status = rig.deployment.model_statuses[Slot(1, "neck")]
    assert ("camera's settings" in status.refusal) == is_blocked


FOLDER = "folder:photos"
FINISH, CHANGED = station("finish", "gain = 1"), station("finish", "gain = 3")


@pytest.mark.parametrize(
    ("starts", "expected"),
    [
        (
            [
                FINISH + station("neck", "", "pylon:2", model=""),
                CHANGED + station("neck", "", FOLDER),
                CHANGED + station("neck", "", "pylon:2"),
            ],
            ["finish", "neck"],
        ),
        ([FINISH, station("finish", "", FOLDER, model="") + station("neck", "gain = 9")], ["neck"]),
        (
            [
                FINISH + station("b", "", "pylon:2"),
                FINISH + station("c", "", "pylon:2"),
                FINISH + station("c", "", "pylon:2") + station("d", "", "pylon:3"),
            ],
            [],
        ),
    ],
    ids=["given while on a folder", "the old name stays", "shared after a rename"],
)
def test_the_block_follows_a_model_between_stations(start_deployment, tmp_path, starts, expected):
    for stations in starts:
        write_stations(tmp_path, stations)
        rig = start_deployment()
    assert [name for _, name in blocked(rig)] == expected


def test_a_new_recipe_needs_the_confirmation_that_its_station_lacks(start_deployment, tmp_path):
    write_stations(tmp_path, station("finish", "gain = 1"))
    start_deployment()
    write_stations(tmp_path, station("finish", "gain = 2"))
    start_deployment()
    write_stations(tmp_path, station("finish", "gain = 2"), recipe="models.finish = 'finish.onnx'")
    [remark] = check_models(load_config(tmp_path / "line.toml"))
    assert "other camera settings" in remark.text
    rig = start_deployment()
    assert blocked(rig) == [(1, "finish"), (2, "finish")]
    assert rig.trail[-1].action == "model outdated"
    assert rig.set_threshold(None, confirm=rig.set_threshold(None).confirm).done
    assert blocked(rig) == [(2, "finish")]
    write_stations(tmp_path, station("neck", "gain = 2"), recipe="models.neck = 'finish.onnx'")
    assert blocked(start_deployment()) == []


def test_no_push_brings_an_outdated_model_back_unconfirmed(start_deployment, tmp_path):
    short, second = "[push]\nhistory = 1\n", "name = 'tall'"
    write_stations(tmp_path, station("finish", "gain = 1"), short, recipe=second)
    rig = start_deployment()
    assert rig.push(version(2)).done and rig.push(version(3)).done  # the first has left the history
    write_stations(tmp_path, station("finish", "gain = 2"), short, recipe=second)
    rig = start_deployment()
    assert "camera's settings" in rig.push(GOLDEN).summary
    assert "camera's settings" in rig.push(version(3), slot=Slot(2, "finish")).summary
    assert rig.push(version(4)).done and rig.push(version(4), slot=Slot(2, "finish")).done
    write_stations(tmp_path, station("neck", "gain = 3", model=""))
    rig, neck = start_deployment(), Slot(1, "neck")
    assert rig.push(version(4), slot=neck, shadow=True).done
    refused = rig.run(rig.deployment.promote(neck, QUALITY))
    assert not refused.done and "camera's settings" in refused.summary


def test_a_renamed_station_that_borrows_a_camera_keeps_its_model(start_deployment, tmp_path):
    owner = station("finish", model="")
    for name, exposure, expected in ("a", 9, []), ("b", 9, []), ("c", 8, [(1, "c")]):
        write_stations(
            tmp_path, owner, station(name, f"exposure_us = {exposure}", "station:finish")
        )
        assert blocked(start_deployment()) == expected


def test_the_keys_that_change_a_picture_count_also_for_a_borrowed_camera(tmp_path):
    def line(own, borrowed):
        cameras = {"name": "a", "camera": "pylon:1"}, {"name": "b", "camera": "station:a"}
        pairs = zip(cameras, (own, borrowed), strict=True)
        belt = {"counts_per_mm": 1, "container_mm": 60, "reject_mm": 900}
        stations = [station | {"offset_mm": 99} | keys for station, keys in pairs]
        return LineConfig.model_validate(
            {"state": str(tmp_path), "belt": belt, "station": stations}
        )

    def changed(own, borrowed):
        return "".join(one.station for one in read_changes(connection, line(own, borrowed)))

    counting = {"camera": "pylon:2", "exposure_us": 9, "gain": 0, "region": [0, 0, 9, 9]}
    counting |= {"pixel_format": "Mono8", "resolution": [9, 9], "features": {"Gamma": 2}}
    with changing(tmp_path) as connection:
        follow_cameras(connection, line({}, {}), QUALITY, 1)
        assert {changed({key: value}, {}) for key, value in counting.items()} == {"ab"}
        assert changed({}, {"exposure_us": 9}) == "b"
        assert changed({"latency_ms": 9, "workers": 2}, {}) == ""
        link = {"GevSCPSPacketSize": 1500, "DeviceLinkThroughputLimit": 9}  # as `check` advises
        assert changed({"features": link}, {"features": link}) == ""
        features = {"GainSelector": "Red", "Gain": 2}
        follow_cameras(connection, line({"features": features}, {}), QUALITY, 2)
        assert changed({"features": link | features}, {}) == ""
        assert changed({"features": dict(reversed(features.items()))}, {}) == "ab"
