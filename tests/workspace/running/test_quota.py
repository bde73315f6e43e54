"""Learning a quota, on a simulated clock, so that the platform's real minutes and hours can be tried."""

from bisect import bisect_left

import pytest

from turnproof.workspace.running.pacing import Overtakings, Quota


def sliding(*limits):
    def has_room(served, now):
        return all(len(served) - bisect_left(served, now - seconds) < most for most, seconds in limits)

    return has_room


def fixed(most, seconds):
    return lambda served, now: len(served) - bisect_left(served, now - now % seconds) < most


def simulate(has_room, cases, turns=1):
    """The time for so many conversations, one by one, and how many first and later turns were throttled."""
    quota, now, served, throttled, turn, done = Quota(), 0.0, [], [0, 0], 0, 0
    while done < cases:
        while (delay := quota.delay(now, first=not turn)) > 0:
            now += min(delay, 1) + 1e-9
        quota.sent(sent_at := now)
        now += 0.05
        if has_room(served, sent_at):
            served.append(sent_at)
            quota.accepted(sent_at, now)
            turn = (turn + 1) % turns
            done += not turn
        else:
            quota.throttled(sent_at, now)
            throttled[bool(turn)] += 1
            done, turn = done + bool(turn), 0
    return now, *throttled


@pytest.mark.parametrize(
    ("has_room", "cases", "least"),
    [
        (sliding((10, 60)), 100, 9 * 60),
        (fixed(10, 60), 100, 9 * 60),
        (sliding((10, 60), (200, 3600)), 450, 2 * 3600 + 4 * 60),
    ],
    ids=["sliding", "fixed", "trial environment"],
)
def test_a_run_takes_little_longer_than_the_quota_allows_and_is_seldom_throttled(has_room, cases, least):
    seconds, throttled, _ = simulate(has_room, cases)
    assert least <= seconds <= 1.25 * least
    assert throttled < cases * 0.6


@pytest.mark.parametrize("has_room", [sliding((10, 60)), fixed(10, 60)], ids=["sliding", "fixed"])
def test_once_the_quota_is_known_no_later_turn_is_throttled(has_room):
    _, _, early = simulate(has_room, 10, turns=3)
    _, _, in_all = simulate(has_room, 100, turns=3)
    assert in_all == early <= 1


def test_a_quota_that_grows_is_used():
    def has_room(served, now):
        return sliding((10 if now < 100 else 1000, 60))(served, now)

    seconds, _, _ = simulate(has_room, 500)
    assert seconds < 5 * 60


def test_one_stray_throttle_sets_no_limit():
    answers = iter([True] * 5 + [False] + [True] * 95)
    seconds, _, _ = simulate(lambda *_: next(answers), 100)
    assert seconds == pytest.approx(101 * 0.05, abs=0.5)


def test_throttles_that_come_after_a_holding_message_slow_the_run_too():
    quota, now, sent = Quota(), 0.0, 0
    while now < 3600:
        now += max(quota.delay(now, first=True), 0)
        quota.sent(now)
        quota.accepted(now, now + 1)
        quota.throttled(now, now + 2)
        now, sent = now + 2, sent + 1
    assert quota.throttled_since == 2
    assert sent < 150


def given_up_after(*events):
    """Whether case 0 is singled out. An event is (time, the case that was throttled, or None if taken)."""
    overtakings = Overtakings()
    for at, case in events:
        overtakings.accepted(at)  # as it seems, where a holding message comes first
        if case is not None:
            overtakings.throttled(case, at)
    return overtakings.is_singled_out(0)


def test_a_case_that_others_keep_overtaking_is_given_up():
    events = [(at, None if at % 2 else 0) for at in range(20)]
    assert not given_up_after(*events[:8])
    assert given_up_after(*events)


def test_an_overtaken_case_that_is_left_alone_waits_out_a_minutes_quota_but_not_an_hours():
    assert not given_up_after((0, 0), (1, None), (2, 0), (120, 0))
    assert given_up_after((0, 0), (1, None), (2, 0), (200, 0))


def test_a_limit_that_holds_up_every_case_is_waited_out():
    hour = range(3, 3600, 60)
    assert not given_up_after((0, None), *((at, 0) for at in hour))
    assert not given_up_after((0, 0), (1, None), (2, 1), *((at, 0) for at in hour))
