"""Two workers' transactions on PostgreSQL, with the second begun before the first commits."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import pytest

from studio.runtime.durable.errors import Fenced
from studio.runtime.durable.location import configured_store
from studio.runtime.durable.serialising import strict_serialiser
from studio.runtime.durable.tables import now
from studio.runtime.serving import InputRequired
from studio.runtime.serving.parts import Content
from studio.runtime.serving.tasks.ledger import Arrival, Ledger, thread_prefix
from studio.runtime.serving.tasks.refusals import NotNow
from studio.runtime.serving.tasks.task import Said
from tests.runtime.serving.calling import counting_flow
from tests.support.postgres import query
from tests.support.waiting import eventually

WAITERS = """
    SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()
"""


class Worker(Ledger):
    def __init__(self, url):
        self.url, self.session = url, configured_store(url).join()
        super().__init__(self.session, "desk", has_threads=True, recovers=True)

    def take(self, message_id, task_id="", context_id=""):
        return self.admit(Arrival(Said("user", message_id, Content("hi")), task_id, context_id))

    def finished(self):
        task, _ = self.take("old", context_id="c")
        return self.answer(task.id, Content("done"), None, done=True)

    def racing(self, first, second):
        """Their futures. Our `first` commits once `second` has ended or waits for a lock."""
        writing, written, others = self.session.writing, Event(), []

        @contextmanager
        def lingering():
            with writing() as connection:
                yield connection
                written.set()
                eventually(lambda: others and (others[0].done() or query(self.url, WAITERS)))

        self.session.writing = lingering
        with ThreadPoolExecutor(2) as pool:
            ours = pool.submit(first)
            assert written.wait(30)
            others.append(pool.submit(second))
        return ours.result(), others[0]


@pytest.fixture
def workers(postgres):
    return Worker(postgres), Worker(postgres)


def test_of_two_first_messages_in_a_conversation_one_runs(workers):
    a, b = workers
    _, late = a.racing(lambda: a.take("1", context_id="c"), lambda: b.take("2", context_id="c"))
    assert isinstance(late.exception(), NotNow)


def test_one_message_sent_to_both_makes_one_task(workers):
    a, b = workers
    (task, is_ours), late = a.racing(lambda: a.take("m"), lambda: b.take("m"))
    assert (is_ours, late.result()) == (True, (task, False))


@pytest.mark.parametrize("by_context", [False, True])
def test_of_two_replies_one_runs(workers, by_context):
    a, b = workers
    task, _ = a.take("1", context_id="c")
    a.end(task.id, lambda it: it.asking(InputRequired("Sure?")))
    address = {"context_id": "c"} if by_context else {"task_id": task.id}
    _, late = a.racing(lambda: a.take("2", task.id), lambda: b.take("3", **address))
    assert isinstance(late.exception(), NotNow)


def test_of_two_adopters_one_gets_the_turn_and_the_first_worker_can_write_no_more(
    workers, postgres
):
    (a, b), gone = workers, Worker(postgres)
    task, _ = gone.take("m", context_id="c")
    flow = counting_flow().copy({"checkpointer": gone.session.checkpointer(strict_serialiser([]))})
    assert a.look(task.id, adopting=True) == (task, False)
    with gone.session.reading() as connection:
        backend = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
    query(postgres, "SELECT pg_terminate_backend(%s)", backend)
    eventually(lambda: not a.session.is_alive(gone.session.worker))
    (adopted, is_ours), late = a.racing(
        lambda: a.look(task.id, adopting=True), lambda: b.look(task.id, adopting=True)
    )
    assert (is_ours, late.result(), adopted.recoveries) == (True, (adopted, False), 1)
    for write in (
        lambda: flow.update_state({"configurable": {"thread_id": "c"}}, {"messages": []}),
        lambda: gone.answer(task.id, Content("stale"), None, done=True),
        lambda: gone.end(task.id),
    ):
        with pytest.raises(Fenced):
            write()
    assert b.look(task.id, adopting=True) == (adopted, False)


def test_pruning_spares_the_checkpoints_of_a_conversation_that_is_getting_a_task(workers):
    a, b = workers
    a.finished()
    flow = counting_flow().copy({"checkpointer": a.session.checkpointer(strict_serialiser([]))})
    thread = {"configurable": {"thread_id": f"{thread_prefix('desk')}c"}}
    flow.invoke({"messages": ["hi"]}, thread)
    _, late = a.racing(lambda: a.take("new", context_id="c"), lambda: b.prune(now()))
    assert (late.result(), len(flow.get_state(thread).values["messages"])) == (False, 2)


def test_a_message_repeated_while_its_task_is_pruned_starts_afresh(workers):
    a, b = workers
    old = a.finished()
    _, late = a.racing(lambda: a.prune(now()), lambda: b.take("old"))
    task, is_ours = late.result()
    assert (task.id != old.id, is_ours) == (True, True)
