"""Learning a quota, on a simulated clock, so that the platform's real minutes and hours can be tried."""

from bisect import bisect_left

import pytest

from turnproof.runs.pacing import Quota


def sliding(*limits):
    def has_room(served, now):
        return all(len(served) - bisect_left(served, now - seconds) < most for most, seconds in limits)

    return has_room


def fixed(most, seconds):
    return lambda served, now: len(served) - bisect_left(served, now - now % seconds) < most


def hold(has_room, cases, turns=1):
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
    seconds, throttled, _ = hold(has_room, cases)
    assert least <= seconds <= 1.25 * least
    assert throttled < cases * 0.6


@pytest.mark.parametrize("has_room", [sliding((10, 60)), fixed(10, 60)], ids=["sliding", "fixed"])
def test_once_the_quota_is_known_no_later_turn_is_throttled(has_room):
    _, _, early = hold(has_room, 10, turns=3)
    _, _, in_all = hold(has_room, 100, turns=3)
    assert in_all == early <= 1


def test_a_quota_that_grows_is_used():
    def has_room(served, now):
        return sliding((10 if now < 100 else 1000, 60))(served, now)

    seconds, _, _ = hold(has_room, 500)
    assert seconds < 5 * 60


def test_one_stray_throttle_sets_no_limit():
    answers = iter([True] * 5 + [False] + [True] * 95)
    seconds, _, _ = hold(lambda *_: next(answers), 100)
    assert seconds == pytest.approx(101 * 0.05, abs=0.5)
