from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passline_models import time_limit, timing
from passline_models.time_limit import TimeLimit


def train_within(limit, full_ms, method="deep"):
    return train_together(limit, **{method: full_ms})[0]


def train_together(limit, **full_ms):
    """Of methods whose time is a tenth fixed, and otherwise grows with the pixels."""

    def train_method(name, parameters, *_):
        detail = parameters.get("detail", 400)
        return SimpleNamespace(
            method=name,
            milliseconds=full_ms[name] * (0.1 + 0.9 * (detail / 400) ** 2),
            fitted=SimpleNamespace(validation={"detail": detail}),
        )

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(time_limit, "train_method", train_method)
        return limit.train_together({name: {} for name in full_ms}, None, 0)


def test_a_time_that_is_measured_a_little_otherwise_gives_the_same_detail():
    trained = [train_within(TimeLimit(rate=72_000), ms) for ms in (62, 70, 78, 85)]
    assert {one.fitted.validation["detail"] for one in trained} == {256}


@given(st.floats(1, 300))
def test_no_more_detail_is_given_up_than_one_step(full_ms):
    trained = train_within(TimeLimit(40), full_ms)
    assert min(full_ms, 40 * time_limit.DETAIL_STEP**2) * 0.99 <= trained.milliseconds <= 40


def test_lost_detail_is_told_with_the_cores_that_would_keep_it():
    limit = TimeLimit(rate=72_000)
    [warning] = limit.warnings([train_within(limit, 85)])
    assert "(256 instead of 400)" in warning
    assert warning.endswith("it takes 85 ms, and 72,000 an hour would need 3 cores.")
    limit = TimeLimit(rate=72_000, workers=3)
    assert limit.warnings([train_within(limit, 85)]) == []


def test_a_method_without_detail_stays_too_slow():
    limit = TimeLimit(40)
    assert not limit.allows([train_within(limit, 85, "wall")])


@pytest.mark.parametrize("other", ["golden", "wall"])
def test_deep_leaves_time_for_the_method_beside_it(other):
    limit = TimeLimit(rate=72_000)
    members = train_together(limit, deep=38, **{other: 10})
    details = [(one.method, one.fitted.validation["detail"]) for one in members]
    assert details == [("deep", 320), (other, 400)] and limit.allows(members)
    assert limit.warnings(members)[0].endswith("need 2 cores.")
    assert not limit.allows(train_together(limit, deep=38, wall=45))


def test_a_refusal_says_if_its_time_is_that_of_less_detail():
    limit = TimeLimit(40)
    assert "less detail" not in str(limit.refusal("wall", 85))
    train_within(limit, 500)
    assert "here, even with less detail, and" in str(limit.refusal("wall+deep", 85))


def test_the_rate_that_is_told_is_never_too_high():
    assert "about 71,000 photos an hour." in TimeLimit().speed(40.1, has_gauges=False)


@pytest.mark.parametrize(("clock", "expected"), [("clock_gettime", 80), ("GetThreadTimes()", 96)])
def test_time_that_other_programs_took_does_not_count(monkeypatch, clock, expected):
    clocks = SimpleNamespace(
        perf_counter=iter([0, 0.5]).__next__,
        thread_time=iter([0, 0.08]).__next__,
        get_clock_info=lambda _: SimpleNamespace(implementation=clock),
    )
    monkeypatch.setattr(timing, "time", clocks)
    assert timing.timed(lambda: "result") == ("result", pytest.approx(expected, abs=0.5))
