import time
import unicodedata

from sqlmodel import select

from studio.playground.claims import Claim, journal_path
from studio.playground.records.deleting import Deletion, delete_runs, prune_runs
from studio.playground.records.run_list import RunFilter, filter_choices, find_runs, list_runs
from studio.playground.records.threads import read_thread
from studio.store.tables import ScoreRow, VisitRow
from tests.support.records import record, score, visit


def found(project, **wanted):
    return [run.input for run in reversed(find_runs(project, RunFilter(**wanted)).runs)]


def test_search_takes_every_word_literally_in_any_case(project):
    record(project, "100% sure", answer="ÉCOLE Straße", id="abc123")
    record(project, "1000 sure_thing", answer="환불은 5일 걸립니다")
    record(project, "x" * 5000 + " sureXthing\\")
    assert found(project, text="0%") == found(project, text="école STRASSE sure") == ["100% sure"]
    assert found(project, text="ABC1") == ["100% sure"]
    for text in ("sure_", " 환불 ", unicodedata.normalize("NFD", "환불")):
        assert found(project, text=text) == ["1000 sure_thing"]
    assert found(project, text="thing\\") == ["x" * 200]
    assert found(project, text="' OR 1=1 --") == found(project, text="환불 école") == []


def test_a_run_without_an_answer_is_shown_and_found_by_its_state_or_its_error(project):
    record(project, "a long topic", output={"topic": "a long topic", "draft": "초안", "n": 12345})
    record(project, "raises", status="failed", failure={"message": "No such topic"})
    assert [run.answer for run in list_runs(project, None, 2)] == ["", "초안"]
    assert (found(project, text="초안"), found(project, text="such")) == (
        ["a long topic"],
        ["raises"],
    )


def test_filters_describe_one_event_together(project):
    record(project, "short fails", score(0.1), score(1.0, "tone", "greet"))
    record(project, "tone fails", score(1.0), score(0.1, "tone", "greet"))
    record(project, "tone errors", score("errored", "tone"), score("not_evaluated"))
    record(
        project, "raises", status="failed", visits=[visit("answer"), visit("greet", 1, "failed")]
    )
    stops = [visit("greet"), visit("ask", 1, "interrupted")]
    record(project, "waits", status="interrupted", visits=stops)
    record(project, "elsewhere", score(0.1, "other", "far"), graph="other")

    def here(**wanted):
        return found(project, graph="graph", **wanted)

    assert here(only="failed") == ["short fails", "tone fails"]
    assert here(only="failed", evaluator="tone") == here(only="failed", node="greet")
    assert here(only="failed", evaluator="tone") == ["tone fails"]
    assert here(only="failed", evaluator="tone", node="answer") == []
    assert here(only="errored") == ["tone errors", "raises"]
    assert here(only="errored", evaluator="tone") == here(only="errored", node="answer")
    assert here(only="errored", evaluator="tone") == ["tone errors"]
    assert here(only="errored", node="greet") == ["raises"]
    assert here(only="waiting") == here(only="waiting", node="ask") == ["waits"]
    assert here(only="waiting", node="greet") == []
    assert here(evaluator="tone", node="answer") == ["tone errors"]
    assert here(node="greet", text="s") == ["short fails", "tone fails", "raises", "waits"]
    choices = filter_choices(project, "graph")
    assert (choices.graphs, choices.evaluators) == ({"graph", "other"}, {"short", "tone"})
    assert choices.nodes == {"answer", "greet", "ask"}


def test_a_row_has_each_evaluators_worst_result(project):
    looped = [score(value, visit=n) for n, value in enumerate((0.9, 0.3, 0.5, "errored"), 1)]
    record(project, "Hi", score(1.0, "a"), *looped)
    (run,) = list_runs(project, "graph", 5)
    assert [(each.name, each.score) for each in run.scores] == [("short", 0.3), ("a", 1.0)]
    assert (run.verdict, run.seconds) == ("failed", 0.5)


def test_deleting_takes_all_of_a_run_and_never_one_that_is_claimed(project, root):
    assert delete_runs(project, ["nothing"]) == Deletion()
    assert not project.has_records
    done, resumed = (record(project, s, score(1.0), status=s) for s in ("completed", "interrupted"))
    for run_id in (done, resumed):
        journal_path(project, run_id).touch()
    claim = Claim(project, resumed)
    assert delete_runs(project, [done, resumed, done, "../x"]) == Deletion((done,), (resumed,))
    claim.release()
    assert [file.name for file in root.glob(".studio/run-*")] == [f"run-{resumed}.states"]
    with project.database.session() as session:
        assert [len(session.exec(select(table)).all()) for table in (VisitRow, ScoreRow)] == [1, 1]
    assert delete_runs(project, [resumed]).deleted == (resumed,)


def test_a_chat_keeps_the_turns_around_those_that_are_deleted(project):
    turns = [None]
    for text in "abcd":
        turns.append(record(project, text, thread="t", previous=turns[-1]))
    delete_runs(project, turns[2:4])
    assert [turn.message for turn in read_thread(project, "graph", "t")] == ["a", "d"]


def test_pruning_deletes_what_was_shown_and_no_more(project):
    record(project, "another flow", graph="other", started_at=0)
    claim = Claim(project, record(project, "running", status="running", started_at=0))
    for age in range(70, 0, -1):
        record(project, str(age), started_at=time.time() - (age - 0.5) * 86_400)
    assert found(project, graph="graph", older_than_days=68) == ["70", "69"]
    rule = RunFilter("graph", beyond_newest=2)
    shown = find_runs(project, rule, page=99)
    assert (shown.paging.total, shown.paging.number, len(shown.runs)) == (68, 2, 18)
    record(project, "since")
    assert len(prune_runs(project, rule, shown.newest).deleted) == 68
    assert found(project) == ["another flow", "running", "2", "1", "since"]
    claim.release()


def test_the_count_and_the_choices_follow_what_is_recorded_and_deleted(project):
    record(project, "a repeat", dataset_run="d1", graph="only_in_a_dataset_run")
    elsewhere = record(project, "elsewhere", score(1.0, "other"), graph="other")
    ids = [record(project, str(n), score(1.0, "rare" if n < 2 else "short")) for n in range(52)]
    last = find_runs(project, RunFilter("graph"), page=99)
    assert (last.paging.total, last.newest) == (52, 54)
    assert [run.input for run in last.runs] == ["1", "0"]
    assert find_runs(project, RunFilter()).paging.total == 53
    delete_runs(project, [ids[0]])
    assert filter_choices(project, None).evaluators == {"other", "rare", "short"}
    delete_runs(project, [ids[1], elsewhere])
    choices = filter_choices(project, None)
    assert (choices.graphs, choices.evaluators) == ({"graph"}, {"short"})
    assert find_runs(project, RunFilter()).paging.total == 50
