import pytest

from studio.experiments.runs.pacing import LONGEST_GAP_SECONDS, Pace


def starts_in_a_second(pace, tick=0.0001):
    """For a caller that always has a repeat to begin, and looks every `tick`."""
    starts = []
    for now in (step * tick for step in range(round(1 / tick))):
        while pace.admits(now):
            starts.append(now)
    return starts


def test_repeats_that_could_begin_together_begin_apart():
    pace = Pace(32)
    pace.took(0.2)
    assert [pace.admits(5.0) for _ in range(3)] == [True, True, False]
    assert 0.005 < pace.seconds_to_wait(5.0) < 0.2 / 32
    assert (pace.seconds_to_wait(6.0), pace.admits(6.0)) == (0, True)


@pytest.mark.parametrize("tick", [0.0001, 0.004])
def test_the_pace_is_quicker_than_repeats_can_end_even_for_a_late_caller(tick):
    pace = Pace(32)
    for seconds in (0.2, 5.0, 0.3):
        pace.took(seconds)
    assert 32 / 0.2 < len(starts_in_a_second(pace, tick)) < 1.2 * 32 / 0.2


def test_slow_repeats_are_barely_delayed_and_a_quick_one_is_forgotten():
    pace = Pace(2)
    for seconds in (0.001, 600, 600):
        pace.took(seconds)
    assert len(starts_in_a_second(pace)) == pytest.approx(1 / LONGEST_GAP_SECONDS, abs=2)
