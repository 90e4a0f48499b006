"""The edge's rules, one at a time, against a PLC that is played by hand."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passline.causes import Cause
from passline.line.alarms import Alarm
from passline.line.core import Line
from passline.line.counters import Counters, RejectorTotals
from passline.line.handshake import Handshake
from passline.line.messages import ModelRef, Plan, Report, StationResult, StationView
from passline.line.tags import PlcBlock, State, next_id
from passline_sim.faults import Fault
from tests.lines import line_config
from tests.virtual_line import VirtualLine

VIEW = StationView(offset=100, window=15, reach=70)
TIMEOUT = 500


def plan(recipe, views, model):
    return Plan(recipe, tuple(view._replace(model_ref=ModelRef(model)) for view in views), 1000)


class Bench:
    def __init__(self, *views, first_id=0, encoder=0, bits=32):
        views = views or (VIEW,)
        self.requests, self.outcomes, self.now, self.bits = [], [], 1000.0, bits
        self.line = Line(
            [plan(1, views, "first"), plan(2, views, "second")],
            timeout_ms=TIMEOUT,
            encoder_bits=bits,
            heartbeat_start=2**32 - 1020,
            to_station=lambda station, request: (
                hasattr(request, "container_id") and self.requests.append((station, request))
            ),
            on_outcome=self.outcomes.append,
        )
        for station in range(len(views)):
            self.line.set_station_ready(station, True, self.now)
        self.plc = PlcBlock(trigger_id=first_id, encoder=encoder, trigger_encoder=[0] * 16)
        self.exchange()
        self.exchange(enable=1)

    @property
    def edge(self):
        return self.line.send(self.now)

    def exchange(self, move=0, **changes):
        self.now += 2
        echo, encoder = self.edge.edge_heartbeat, (self.plc.encoder + move) % 2**self.bits
        self.plc = replace(self.plc, **{"heartbeat_echo": echo, "encoder": encoder} | changes)
        self.now += 3
        self.line.receive(self.plc, self.now)

    def trigger(self, behind=0):
        new, slots = next_id(self.plc.trigger_id), list(self.plc.trigger_encoder)
        slots[new % 16] = (self.plc.encoder - behind) % 2**self.bits
        self.plc = replace(self.plc, trigger_id=new, trigger_encoder=slots)
        return new

    def frame(self, cause=Cause.NONE, station=0, asked_for=None, model="first", age=0, key=0):
        self.now += 0.5
        exposed = self.now - age
        report = Report(
            StationResult(cause, frame=key), ModelRef(model), (exposed, exposed), asked_for
        )
        self.line.report(station, report, self.now)

    def bring_to_station(self):
        new = self.trigger()
        self.exchange()
        self.exchange(move=100)
        return new

    def verdict(self, container_id):
        return self.edge.verdict[container_id % 32]


@pytest.mark.parametrize(
    ("first_id", "encoder", "bits"), [(0, 0, 32), (32767, 2**32 - 50, 32), (7, 2**16 - 50, 16)]
)
@pytest.mark.parametrize(("cause", "sign"), [(Cause.NONE, 1), (Cause.DEFECT, -1)])
def test_a_verdict_waits_until_the_frames_place_is_known(first_id, encoder, bits, cause, sign):
    bench = Bench(first_id=first_id, encoder=encoder, bits=bits)
    assert (bench.edge.state, bench.line.counters.total) == (State.ONLINE, 0)
    new = bench.bring_to_station()
    bench.frame(cause, asked_for=new)
    assert bench.verdict(new) == 0
    bench.exchange(move=10)
    assert bench.verdict(new) == bench.edge.result_id == sign * new
    assert (bench.edge.cause, bench.edge.result_bits) == (cause, 1 if sign > 0 else 2)


def test_a_block_that_left_before_the_exposure_proves_nothing():
    bench = Bench()
    new = bench.bring_to_station()
    old_echo = bench.plc.heartbeat_echo
    bench.frame(asked_for=new)
    bench.exchange(move=5, heartbeat_echo=old_echo)
    assert bench.verdict(new) == 0
    bench.exchange(move=90)  # so the belt may have been at an unannounced next container
    assert (bench.verdict(new), bench.edge.cause) == (-new, Cause.AMBIGUOUS_FRAME)


@given(st.lists(st.integers(0, 9), min_size=3, max_size=3))
def test_a_block_that_waited_in_the_plc_does_not_delay_the_exposure(waits):
    bench = Bench(VIEW._replace(on_request=True))
    for _ in range(50):
        bench.exchange(move=10)
    bench.trigger()
    start, due = bench.plc.encoder, bench.now + 50
    for number, behind in enumerate([0] * 7 + waits, 1):
        bench.exchange(encoder=start + 10 * number - behind)
    [(_, request)] = bench.requests
    assert request.at == pytest.approx(due, abs=1)


def test_a_braking_belt_is_not_taken_for_delayed_blocks():
    config, stops = line_config(["software"] * 3), [Fault.BELT_STOP]
    timing = {"rate": 72_000, "scan_ms": 2.5, "scans_per_exchange": 4}
    line = VirtualLine(config, 400, **timing, faults=stops, seed=1)
    assert line.run().good_lost == 0 < line.faults.injected[Fault.BELT_STOP]


def test_a_stale_frame_is_not_the_containers():
    bench = Bench()
    new = bench.trigger()
    for _ in range(10):
        bench.exchange(move=10)
    bench.frame(asked_for=new, age=40)
    assert (bench.verdict(new), bench.edge.cause) == (-new, Cause.NO_FRAME)


def test_without_geometry_a_frame_belongs_to_the_newest_container():
    bench = Bench(StationView(), encoder=100)
    first, second = bench.trigger(behind=50), bench.trigger()
    bench.exchange()
    bench.frame(asked_for=first)
    bench.frame(asked_for=second)
    bench.exchange(move=1)
    assert (bench.verdict(first), bench.verdict(second)) == (-first, second)


def test_every_station_must_accept():
    bench = Bench(VIEW, VIEW._replace(on_request=False))
    new = bench.bring_to_station()
    bench.frame(asked_for=new)
    bench.exchange()
    assert bench.verdict(new) == 0
    bench.exchange(move=900)
    assert (bench.verdict(new), bench.edge.cause) == (-new, Cause.NO_FRAME)
    assert bench.edge.result_station == 2
    assert bench.edge.alarms == Alarm.TIMING


def test_a_defect_is_not_counted_as_another_stations_lateness():
    bench = Bench(VIEW, VIEW)
    new = bench.bring_to_station()
    bench.frame(Cause.DEFECT, station=1, asked_for=new)
    bench.exchange()
    bench.exchange(move=900)
    assert [(o.cause, o.station) for o in bench.outcomes] == [(Cause.DEFECT, 1)]


def test_an_answer_after_the_deadline_changes_nothing():
    bench = Bench()
    new = bench.bring_to_station()
    bench.exchange()
    bench.exchange(move=900)
    bench.frame(asked_for=new, age=8)
    assert (bench.verdict(new), bench.line.counters.by_cause) == (-new, {Cause.LATE: 1})


def test_a_repeated_write_is_no_trigger_and_a_step_of_three_is_three():
    bench = Bench(encoder=500)
    for behind in (300, 200, 100):
        bench.trigger(behind)
    bench.exchange()
    bench.exchange()
    assert [request.container_id for _, request in bench.requests] == [1, 2, 3]


def test_the_oldest_is_rejected_before_its_slot_is_reused():
    bench = Bench(first_id=32736)
    for _ in range(32):
        newest = bench.trigger()
        bench.exchange()
    assert [outcome.container_id for outcome in bench.outcomes] == [32737]
    assert (newest, bench.verdict(newest)) == (1, 0)


@pytest.mark.parametrize(
    ("change", "alarm"),
    [
        ({"plc_pattern": 0x56781234}, Alarm.WRONG_MAPPING),
        ({"trigger_id": 0}, Alarm.TRIGGER_SEQUENCE),
        ({"trigger_id": -3}, Alarm.TRIGGER_SEQUENCE),
        ({"trigger_id": 1}, Alarm.TRIGGER_SEQUENCE),
        ({"trigger_id": 18}, Alarm.TRIGGER_SEQUENCE),
        ({"trigger_encoder": [9] * 16}, Alarm.TRIGGER_SEQUENCE),
    ],
)
def test_faults_drop_what_is_in_flight_and_need_standby(change, alarm):
    bench = Bench(first_id=1)
    bench.bring_to_station()
    sound = bench.plc
    bench.exchange(**change)
    assert (bench.edge.state, bench.edge.alarms) == (State.FAULT, alarm)
    assert bench.line.counters.by_cause == {Cause.ABANDONED: 1}
    bench.plc = sound
    bench.exchange()
    assert bench.edge.state == State.FAULT
    bench.exchange(enable=0)
    assert (bench.edge.state, any(bench.edge.verdict)) == (State.STANDBY, False)


def test_blocks_with_a_frozen_echo_do_not_keep_the_edge_online():
    bench = Bench()
    frozen = bench.plc.heartbeat_echo
    for _ in range(2 * TIMEOUT // 5 + 2):
        bench.exchange(heartbeat_echo=frozen)
    assert (bench.edge.state, bench.edge.alarms) == (State.FAULT, Alarm.LINK_LOST)


def test_a_block_from_before_standby_cannot_enable():
    bench = Bench()
    old = bench.plc
    bench.exchange(enable=0)
    bench.line.receive(old, bench.now)
    assert bench.edge.state == State.STANDBY


def test_a_station_that_is_down_rejects_and_keeps_the_edge_from_going_online():
    bench = Bench()
    triggered = bench.bring_to_station()
    bench.line.set_station_ready(0, False, bench.now)
    later = bench.bring_to_station()
    assert (bench.verdict(triggered), bench.verdict(later)) == (-triggered, -later)
    assert bench.line.counters.by_cause == {Cause.STATION_DOWN: 2}
    bench.exchange(enable=0)
    bench.exchange(enable=1)
    assert (bench.edge.state, bench.edge.alarms) == (State.STANDBY, Alarm.STATION_DOWN)


@pytest.mark.parametrize(("judged_with", "sign"), [("first", 1), ("second", -1)])
def test_a_container_keeps_the_recipe_of_its_trigger(judged_with, sign):
    bench = Bench()
    new = bench.trigger()
    bench.exchange()
    bench.exchange(move=100, recipe=2)
    assert (bench.edge.active_recipe, bench.requests[0][1].recipe) == (2, 1)
    bench.frame(asked_for=new, model=judged_with)
    bench.exchange(recipe=0)
    assert (bench.verdict(new), bench.edge.active_recipe) == (sign * new, 2)


def test_an_unknown_recipe_rejects_and_alarms():
    bench = Bench()
    new = bench.trigger()
    bench.exchange(recipe=9)
    assert (bench.verdict(new), bench.edge.cause) == (-new, Cause.UNKNOWN_RECIPE)
    assert (bench.edge.active_recipe, bench.edge.alarms) == (0, Alarm.UNKNOWN_RECIPE)


def test_containers_in_one_place_are_all_rejected():
    bench = Bench(StationView())
    ids = bench.trigger(), bench.trigger()
    bench.exchange()
    for new in ids:
        bench.frame(asked_for=new)
    bench.exchange()
    assert [bench.verdict(new) for new in ids] == [-1, -2]


def test_a_frame_that_waited_for_the_link_past_the_deadline_is_late():
    bench = Bench(StationView(offset=100, window=15, reach=5000))
    new = bench.bring_to_station()
    bench.frame(asked_for=new)
    bench.exchange(move=1200)
    assert (bench.verdict(new), bench.edge.cause) == (-new, Cause.LATE)


def test_a_container_is_judged_by_the_model_of_its_trigger():
    bench = Bench()
    before = bench.trigger()
    bench.exchange()
    bench.line.adopt([plan(1, [VIEW], "pushed"), plan(2, [VIEW], "second")], bench.now)
    assert {model_ref.model for model_ref in bench.line.models_needed("")} == {
        "first",
        "pushed",
        "second",
    }
    bench.exchange(move=100)
    bench.frame(asked_for=before)
    bench.exchange()
    after = bench.bring_to_station()
    bench.frame(asked_for=after, model="pushed")
    bench.exchange()
    assert [request.model_ref.model for _, request in bench.requests] == ["first", "pushed"]
    judged = [(o.accepted, o.plan.views[0].model_ref.model) for o in bench.outcomes]
    assert judged == [(True, "first"), (True, "pushed")]
    assert {model_ref.model for model_ref in bench.line.models_needed("")} == {"pushed", "second"}


@pytest.mark.parametrize(("second_opinion", "sign"), [(Cause.NONE, 1), (Cause.DEFECT, -1)])
def test_a_streamed_frame_that_met_the_wrong_model_is_judged_again(second_opinion, sign):
    bench = Bench(VIEW._replace(on_request=False))
    new = bench.bring_to_station()
    bench.frame(model="second", key=77)
    exposed = bench.now
    bench.exchange()
    _, again = bench.requests[-1]
    assert (bench.verdict(new), again.frame, again.model_ref.model) == (0, 77, "first")
    bench.frame(second_opinion, asked_for=new, key=77, age=bench.now + 0.5 - exposed)
    assert bench.verdict(new) == sign * new


def test_the_plcs_totals_are_added_up_across_a_wrap_and_a_restart():
    bench = Bench()
    for passed in [5, 2**32 - 2, 3, 0, 3, 900, 0, 900, 0, 4]:
        bench.exchange(passed=passed)
    assert bench.line.counters.passed == 2**32 + 900 + 4


@pytest.mark.parametrize(
    "totals",
    [[10**6, 10**6 + 5, 10**6, 10**6 + 8], [10**6, 10**6 + 5, 990_000, 990_003]],
    ids=["a delayed block", "an older copy from retained memory"],
)
def test_a_total_that_steps_back_a_little_is_not_counted_again(totals):
    counters = Counters()
    rejector = RejectorTotals(counters)
    for passed in totals:
        rejector.follow(PlcBlock(passed=passed))
    assert counters.passed == 8


@given(st.lists(st.floats(0.01, 300), min_size=2, max_size=40), st.data())
def test_an_echo_is_never_dated_after_its_heartbeat_first_left(pauses, data):
    handshake, now, first_left = Handshake(20_000, 2**32 - 1100), 1000.0, {}
    handshake.receive(PlcBlock(), now, ready=True)
    for pause in pauses:
        now += pause
        first_left.setdefault(handshake.heartbeat(now), now)
    echo = data.draw(st.sampled_from(sorted(first_left)))
    heard = handshake.receive(PlcBlock(heartbeat_echo=echo, enable=1), now, ready=True)
    assert first_left[echo] - 1 < heard.echoed <= first_left[echo]


def test_an_onlooker_does_not_delay_the_proof_of_a_position():
    bench = Bench()
    bench.line.show(bench.now + 1.1)
    echo = bench.line.send(bench.now + 1.9).edge_heartbeat
    bench.line.receive(replace(bench.plc, heartbeat_echo=echo), bench.now + 3)
    assert bench.line.odometer.has_passed(bench.now + 1.5)
