from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studio.runtime.verification.engine import (
    Checked,
    Decided,
    Gated,
    Judged,
    Objection,
    PostVerified,
    Progress,
    Proposed,
    Rules,
    Stopped,
    Unjudged,
    transition,
)

yes_no = st.booleans()
verdicts = st.builds(Judged, st.sampled_from(["pass", "revise", "review"]), yes_no)
AWAITED = {
    "candidate": st.builds(Proposed, st.just("first"), yes_no),
    "revise": st.builds(Proposed, st.just("again"), yes_no),
    "structure": st.builds(Checked, st.sampled_from([True, True, True, False]), yes_no),
    "gates": st.builds(Gated, st.sampled_from([True, True, True, False])),
    "judge": verdicts | st.builds(Unjudged, yes_no),
    "post_verify": st.builds(PostVerified, st.sampled_from([None, "accept", "revise", "escalate"])),
    "stop": st.builds(Stopped, yes_no),
}
objections = st.frozensets(st.sampled_from(get_args(Objection)))


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.builds(Rules, yes_no, st.integers(0, 2), objections, yes_no), st.data())
def test_only_a_whole_pass_gets_through_a_blocking_policy_and_within_its_budget(rules, data):
    progress, found = Progress(), []
    while progress.stage in AWAITED and len(found) < 30:
        found.append(data.draw(AWAITED[progress.stage]))
        before, progress = progress, transition(rules, progress, found[-1])
        assert progress.stage != "revise" or (rules.blocking and before.revisable)
    assert progress.revisions <= rules.max_revisions
    assert progress.judge_calls == sum(isinstance(each, Judged | Unjudged) for each in found)
    has_passed = found[-1] in (Judged("pass"), Judged("pass", rules.trusts_partial))
    assert (progress.stage == "accept") == (has_passed or not rules.blocking)
    if progress.stage in ("accept", "hold", "fail"):
        assert (progress.objection is None) == has_passed
    if progress.stage in ("hold", "fail"):
        assert (progress.stage == "hold") == (progress.objection in rules.holds)


@settings(derandomize=True, max_examples=250, deadline=None, database=None)
@given(
    st.builds(Rules, st.just(True), st.integers(0, 3), objections, yes_no, yes_no, yes_no, yes_no),
    st.data(),
)
def test_no_hook_and_no_judge_releases_what_has_a_fault_and_only_a_person_ends_a_hold(rules, data):
    progress, found = Progress(), []
    while progress.stage in AWAITED and len(found) < 30:
        finding = data.draw(AWAITED[progress.stage])
        found = [finding] if isinstance(finding, Proposed) else [*found, finding]
        progress = transition(rules, progress, finding)
        assert progress.stage != "stop" or PostVerified("escalate") not in found
        assert rules.has_hooks or progress.stage not in ("post_verify", "stop")
    assert progress.revisions <= rules.max_revisions
    is_sound = Gated() in found and any(isinstance(it, Checked) and it.sound for it in found)
    has_passed = Judged("pass") in found or Judged("pass", rules.trusts_partial) in found
    objected = {PostVerified("revise"), PostVerified("escalate"), Stopped(True)} & set(found)
    is_waved_on = rules.passes_unjudged and found[-1] == Unjudged()
    if progress.stage not in AWAITED:
        may_leave = is_sound and (is_waved_on or (has_passed and not objected))
        assert (progress.stage == "accept") == may_leave
    if progress.stage == "hold":
        for finding in (Judged("pass"), PostVerified("accept"), Stopped(), Proposed("again")):
            with pytest.raises(ValueError, match="takes no"):
                transition(rules, progress, finding)
        approved = transition(rules, progress, Decided(True))
        assert (approved.stage, approved.is_decided) == ("accept", True)
        assert approved.objection == progress.objection is not None
        assert transition(rules, progress, Decided(False)).stage == "fail"


@pytest.mark.parametrize("stage", ["candidate", "structure", "gates", "revise", "hold", "fail"])
def test_a_pass_counts_only_before_the_judge(stage):
    with pytest.raises(ValueError, match="takes no Judged"):
        transition(Rules(), Progress(stage), Judged("pass"))
