import pytest

from studio.playground.records.samples import histogram, read_window, stretches, worst_first
from tests.support.records import record, score


def samples(project):
    return read_window(project, "graph", "short", None).samples


@pytest.mark.parametrize(
    ("threshold", "scores", "bins"),
    [
        (
            0.85,
            [0.8, 0.8499, 0.85, 1.0],
            [(0.8, 2, "failed"), (0.85, 1, "passed"), (0.9, 1, "passed")],
        ),
        (1.0, [0.999, 1.0], [(0.9, 1, "failed"), (1.0, 1, "passed")]),
        (0.3, [0.3, 0.1 + 0.2, 0.7 - 0.4], [(0.2, 1, "failed"), (0.3, 2, "passed")]),
        (0.0, [0.0], [(0.0, 1, "passed")]),
        (None, [0.0, 1.0, "errored"], [(0.0, 1, "unjudged"), (0.9, 1, "unjudged")]),
    ],
)
def test_no_bin_holds_both_verdicts(project, threshold, scores, bins):
    record(project, "Hi", *(score(value, threshold=threshold) for value in scores))
    found = histogram(samples(project), threshold)
    assert [(each.low, each.count, each.outcome) for each in found if each.count] == bins


def test_a_window_counts_one_flows_runs_and_the_worst_have_a_score(project):
    for number, value in enumerate((0.0, 0.9, "errored", 0.2)):
        record(project, "Hi", score(value), score(0.0, "other"), started_at=number)
    record(project, "Hi", score(0.0), graph="other")
    window = read_window(project, "graph", "short", 3)
    assert (window.runs, window.all_runs, window.since) == (3, 4, 1)
    assert [sample.score for sample in worst_first(window.samples)] == [0.2, 0.9]


def test_an_undone_edit_is_a_change_and_a_shared_name_is_none(project):
    for policy in "aabba":
        record(project, "Hi", score(1.0, policy_id=policy), score(1.0, node="twin", policy_id="t"))
    spells = ["".join(sample.policy_id for sample in each) for each in stretches(samples(project))]
    assert spells == ["aa", "ttttt", "bb", "a"]


def test_policies_that_take_turns_in_a_rollout_are_one_spell_each(project):
    for policy in "aabababbbbba":
        record(project, "Hi", score(1.0, policy_id=policy))
    spells = stretches(samples(project), patience=2)
    assert ["".join(s.policy_id for s in each) for each in spells] == ["aaaa", "bbbbbbb", "a"]
