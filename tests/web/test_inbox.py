import json
import threading

import pytest
from sqlmodel import select

from studio.playground.protocol import Question
from studio.playground.records.deleting import delete_runs
from studio.playground.records.runs import latest_run, read_run
from studio.playground.reviews import watch
from studio.playground.reviews.held_runs import reviews_of_run
from studio.playground.reviews.queue import PENDING, read_queue
from studio.playground.reviews.releasing import NoRoom, Releases
from studio.runtime.durable.inbox import Inbox
from studio.runtime.durable.location import store_at
from studio.runtime.verification.review.records import Decision
from studio.store.tables import RunRow
from tests.support.browsing import view_header
from tests.support.held_flows import HOLDING_TWO_AND_ASKING, generations
from tests.support.holds import held, hold
from tests.support.projects import write_files
from tests.support.waiting import eventually
from tests.web.regions import inbox_page, region


@pytest.fixture
def local(root):
    return root / ".studio/durable.db"


def then(reply):
    assert reply.status_code == 200, reply.text
    return json.loads(reply.headers["Studio-Then"])


def record_held_run(project, local, run_id, status="held", **fields):
    question = Question("answer", "q", {}, f"of-{run_id}")
    asked = [{name: getattr(question, name) for name in question.__slots__}]
    row = RunRow(id=run_id, graph="graph", status=status, input="Hi", started_at=1, **fields)
    with project.database.session() as session:
        row.questions = asked
        session.add(row)
    hold(local, f"of-{run_id}", run_id=run_id)


def test_deciding_moves_on_to_the_next_and_the_loser_is_told_who_won(client, local):
    for name in ("a", "b", "c"):
        hold(local, name, held("<script>alert(1)</script>"))
    assert "<script>" not in inbox_page(client)
    assert "Inbox, 3 waiting" in client.get("/_ui/inbox-entry").text

    def following(reply):
        return then(reply)["go"]["page"]["options"].get("review")

    assert client.post("/_ui/reviews/project/b/approve", data={"text": " "}).status_code == 422
    assert following(client.post("/_ui/reviews/project/b/approve", data={"text": "Mine."})) == "c"
    # A rejection is sent with the form, in which an edit may have been begun.
    assert following(client.post("/_ui/reviews/project/c/reject", data={"text": "Mi"})) == "a"
    assert "Inbox, 1 waiting" in client.get("/_ui/inbox-entry").text
    Inbox(store_at(str(local), "")).decide("a", Decision(approved=False, reviewer="kim"))
    lost = client.post("/_ui/reviews/project/a/approve")
    assert (lost.status_code, "already rejected by kim" in lost.text) == (409, True)
    assert "Edited and approved" in inbox_page(client, show="decided", review="b")
    assert "be shown" in inbox_page(client, review="gone")


def test_a_database_that_hangs_holds_up_nothing_and_is_asked_once(
    project, local, tmp_path, monkeypatch
):
    hold(local, "a")
    hold(other := tmp_path / "app.db", "b")
    monkeypatch.setenv("STUDIO_DATABASE_URL", str(other))
    answer, changed, asked, take_pulse = threading.Event(), threading.Event(), [], watch._take_pulse

    def slowly(inbox):
        if inbox.store.path == other:
            asked.append(inbox)
            answer.wait(30)
        return take_pulse(inbox)

    monkeypatch.setattr(watch, "_take_pulse", slowly)
    monkeypatch.setattr(watch, "GLANCE_SECONDS", 0.01)
    following = watch.InboxWatch(project, changed.set)
    assert following.overview().pending == 1
    with monkeypatch.context() as later:
        later.setattr(watch, "PATIENCE_SECONDS", 0)
        queue = read_queue(following.overview().sources, PENDING)
    assert [entry.review.id for entry in queue.entries] == ["a"]
    assert ("gave no answer" in queue.problems[0], len(asked)) == (True, 1)
    answer.set()
    eventually(lambda: following.overview().pending == 2)
    changed.clear()
    hold(other, "c")
    monkeypatch.setattr(watch, "GLANCE_SECONDS", 30)
    assert following.overview(afresh=True).pending == 3
    assert changed.is_set()


def test_only_a_decision_releases_a_run_and_its_reviews_end_with_it(client, project, local):
    record_held_run(project, local, "chat", thread="t")
    record_held_run(project, local, "lost", status="running")
    for reply in (
        client.post("/_ui/chat", data={"message": "yes"}, headers=view_header({"thread": "t"})),
        client.post("/_ui/runs/chat/resume", data={"answer:q": "true"}),
        client.post("/_ui/runs/chat/release"),
    ):
        assert (reply.status_code, "in the inbox" in reply.text) == (412, True)
    panel = region(client, "run", run="chat").text
    assert "of-chat" in panel
    assert "<textarea" not in panel
    assert "It arrives soon." not in panel

    client.post("/_ui/runs/chat/cancel")
    assert [read_run(project, each).status for each in ("chat", "lost")] == ["cancelled", "failed"]
    assert [reviews_of_run(project, each)[0].status for each in ("chat", "lost")] == [
        "withdrawn"
    ] * 2
    assert client.post("/_ui/reviews/project/of-chat/approve").status_code == 409
    delete_runs(project, ["chat"])
    assert [len(reviews_of_run(project, each)) for each in ("chat", "lost")] == [0, 1]


def test_a_decision_stands_when_its_run_cannot_start(client, project, local):
    record_held_run(project, local, "r")
    assert "t go on yet" in then(client.post("/_ui/reviews/project/of-r/approve"))["warning"]
    assert "Continue the run" in inbox_page(client, review="of-r")
    with project.database.session() as session:
        session.exec(select(RunRow)).one().failure = {"code": "import_error", "message": "No x."}
    assert "could not go on: No x." in inbox_page(client)


def test_a_decided_run_waits_for_room(project, local):
    record_held_run(project, local, "r")
    Inbox(store_at(str(local), "")).decide("of-r", Decision(approved=True))
    tries = []

    def go_on(run):
        tries.append(run.id)
        if len(tries) == 1:
            raise NoRoom("Full.")

    releases = Releases(project, go_on)
    releases.release("r")
    eventually(lambda: len(tries) == 2)
    releases.stop()
    assert tries == ["r", "r"]


def test_a_run_goes_on_when_its_question_and_all_of_its_reviews_are_settled(client, project, root):
    write_files(root, HOLDING_TWO_AND_ASKING)

    def at_rest():
        return eventually(lambda: (run := latest_run(project, None)).status != "running" and run)

    client.post("/_ui/runs", data={"input": "When?"})
    run = at_rest()
    first, second = (each for each in run.questions if each.review_id)
    [asked] = (each for each in run.questions if not each.review_id)
    resume = f"/_ui/runs/{run.id}/resume"
    assert client.post(resume, data={f"answer:{first.id}": "true"}).status_code == 412
    approved = client.post(f"/_ui/reviews/project/{first.review_id}/approve", data={"text": "One."})
    assert "waits for an answer" in then(approved)["toast"]

    client.post(resume, data={f"answer:{asked.id}": "Twelve"})
    # Decided while the run is still busy with that answer.
    then(client.post(f"/_ui/reviews/project/{second.review_id}/approve", data={"text": "Two."}))
    run = eventually(lambda: (run := at_rest()).status == "completed" and run)
    said = sorted(message["content"] for message in run.output["messages"])
    assert said == ["One.", "Twelve", "Two.", "When?"]
    assert generations(root) == 2
