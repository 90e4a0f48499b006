"""A state folder and a backup as 0.3.0 left them, after three drawn rings and a changed limit."""

import json
import shutil
from pathlib import Path

import pytest

from passline.services.monitoring.state import read_memory
from passline.store.actor import Role, User
from passline.store.losses import unacknowledged_losses
from passline.store.users import Logins
from tests.running_edge import HandPlc, RunningEdge, eventually, smallest_line

HERE = Path(__file__).parent
MODEL = HERE / "models-2" / "gauges-round.onnx"
CONFIGURED, WITH_NEW_LIMIT = "45a0e4a00025", "ee5ea6e7cf48"
LAST_AUDIT_HASH = "d59bbfe07a86c02769e05f979f6efb00eebced876eba41616757090614152bfb"
GOOD = {"rim": 125.237, "rim_ovality": 0.074, "paint": 0.645}
STAINED = {"rim": 125.127, "rim_ovality": 0.129, "paint": 17.92}
RECORDS = [
    (3, "accept", None, WITH_NEW_LIMIT, GOOD),
    (2, "reject", "paint", CONFIGURED, STAINED),
    (1, "accept", None, CONFIGURED, GOOD),
]


def records(cli, line):
    rows = json.loads(cli("records", line, "--batch", "L-0043", "--json").stdout)
    return [
        (row["serial"], row["verdict"], row["kind"], station["model"][:12], station["gauges"])
        for row in rows
        for station in row["stations"].values()
    ]


def assert_whole(cli, line):
    assert records(cli, line) == RECORDS
    cli("audit", line, "--hash", LAST_AUDIT_HASH)
    replayed = json.loads(cli("replay", line, MODEL, "--json").stdout)
    assert [replayed[key] for key in ("accepted", "rejected", "changes")] == [2, 1, []]
    state = line.with_name("state")
    assert list(read_memory(state).unacknowledged) == ["FILE_CAMERA"]
    logins = Logins(state)
    for user in User("qa.lead", Role.QUALITY), User("line.operator", Role.OPERATOR):
        assert logins.user(logins.log_in(user.name, "a released password", "127.0.0.1")) == user


def test_it_opens_whole_and_the_line_goes_on_with_the_changed_limit(tmp_path, cli):
    shutil.copytree(HERE / "state-2", tmp_path / "state")
    photos = HERE / "state-2" / "pictures"
    assert_whole(cli, smallest_line(tmp_path, photos, model=MODEL)[0])
    edge = RunningEdge(tmp_path, photos, model=MODEL)
    try:
        assert HandPlc(edge.plc_port).inspect_next() == 1
        eventually(lambda: len(records(cli, edge.config)) == 4)
        shown = cli("limits", "--edge", edge.config).stdout
    finally:
        edge.kill()

    assert "max 127 px" in shown
    newest, *earlier = records(cli, edge.config)
    assert newest == (4, "accept", None, WITH_NEW_LIMIT, pytest.approx(GOOD, abs=0.01))
    assert earlier == RECORDS
    assert unacknowledged_losses(edge.state) == {}


def test_its_backup_is_restored_whole(tmp_path, cli):
    cli("restore", tmp_path / "line.toml", HERE / "backup-1")
    assert_whole(cli, tmp_path / "line.toml")
    assert (tmp_path / MODEL.name).read_bytes() == MODEL.read_bytes()
    assert list(tmp_path.glob(f"state/models/{WITH_NEW_LIMIT}*"))
