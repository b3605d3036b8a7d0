import stat
from collections import Counter

from studio.runtime.tracing import (
    EvaluationReport,
    JsonlBackend,
    Observation,
    Score,
    record_score,
    use_trace_backend,
)
from studio.runtime.tracing.backend import hand_over
from studio.runtime.tracing.lines import TornLine, from_line, to_line


def read(line):
    try:
        return from_line(line)
    except TornLine as torn:
        return torn


def records(path, kind=object):
    return [each for each in map(read, path.read_bytes().splitlines()) if isinstance(each, kind)]


def write(backend, name):
    with use_trace_backend(backend):
        record_score(name, 1, trace_id="a" * 32)
    return backend.flush(30)


def test_a_turn_is_written_privately_to_the_default_file(turn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = turn(JsonlBackend())
    path = tmp_path / ".studio/traces.jsonl"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert (tmp_path / ".studio/.gitignore").read_text() == "*\n"
    assert "private" not in path.read_text()

    observations = {each.name: each for each in records(path, Observation)}
    node, cited = observations["answer"], observations["evaluation:cited"]
    assert (node.metadata["stage"], cited.parent_id) == ("draft", node.id)
    stated = {"policyVariant": "v3", "threshold": 0.8}
    assert cited.metadata == stated | {"evaluatedObservationId": node.id}
    assert cited.output == {"passStatus": False, "reason": "one of two", "details": {"count": 1}}
    of_node, of_response = records(path, Score)
    assert (of_node.target.observation_id, of_node.evaluation_id) == (node.id, cited.id)
    assert (of_node.value, of_node.metadata) == (0.5, stated | {"passStatus": False})
    assert of_response.target == done.ref
    assert [(r.outcome, r.langgraph_node) for r in records(path, EvaluationReport)] == [
        ("failed", "answer"),
        ("errored", "answer"),
        ("not_evaluated", "answer"),
        ("passed", None),
    ]


def test_content_that_was_kept_elsewhere_is_not_written_unasked(turn, tmp_path):
    turn(full := JsonlBackend(tmp_path / "full.jsonl", capture_content=True))
    assert records(full.path, Observation)[-1].output == "private answer"
    assert "private exception" not in full.path.read_text()
    plain = JsonlBackend(tmp_path / "plain.jsonl")
    for record in records(full.path):
        hand_over(plain, record)
    assert plain.flush(30)
    assert [r.id for r in records(plain.path)] == [r.id for r in records(full.path)]
    assert "private" not in plain.path.read_text()
    assert {score.comment for score in records(plain.path, Score)} == {None}


def test_writing_goes_on_after_rotation_deletion_and_a_torn_line(tmp_path):
    path = tmp_path / "logs/traces.jsonl"
    backend = JsonlBackend(path)
    assert write(backend, "first")
    rotated = path.rename(tmp_path / "traces.1")
    path.parent.rmdir()
    assert write(backend, "second")
    with path.open("ab") as file:
        file.write(rotated.read_bytes()[:50])
    assert write(backend, "third")
    second, torn, third = records(path)
    assert (second.name, type(torn), third.name) == ("second", TornLine, "third")
    assert [score.name for score in records(rotated)] == ["first"]


def test_a_file_that_cannot_be_written_is_named_once_and_tried_again(tmp_path, caplog):
    (obstacle := tmp_path / "logs").touch()
    backend = JsonlBackend(obstacle / "traces.jsonl")
    assert [write(backend, "lost"), write(backend, "lost"), backend.flush()] == [False] * 3
    (message,) = caplog.messages
    assert f"can't write to {backend.path}" in message
    obstacle.unlink()
    assert write(backend, "kept")
    assert (backend.stats().failed, backend.stats().delivered) == (2, 1)


def test_only_whole_records_count_as_already_recorded(turn, tmp_path):
    backend = JsonlBackend(tmp_path / "traces.jsonl")
    assert backend.already_recorded(["a" * 32]) == set()
    turn(backend, flush=False)
    assert backend.already_recorded(["a" * 32]) == set()
    written = records(backend.path)
    ids = {record.id for record in written}
    assert backend.already_recorded([*ids, "a" * 32]) == ids
    observation, score, report = written[:3]
    backend.path.write_text(f"{to_line(observation)}\n{to_line(score)}\n{to_line(report)[:-9]}")
    assert backend.already_recorded(ids) == {score.id}


def test_forked_workers_share_a_file_and_repeat_nothing(python, tmp_path):
    path = tmp_path / "traces.jsonl"
    program = """
        import os, sys
        from studio.runtime.tracing import record_score

        def work(name, count):
            for _ in range(count):
                record_score(name, 1, trace_id="a" * 32, metadata={"padding": "x" * 2000})

        work("preload", 1)
        for worker in "abc":
            if os.fork() == 0:
                work(worker, 300)
                sys.exit()
        work("parent", 300)
        assert [os.wait()[1] for _ in "abc"] == [0, 0, 0]
    """
    python(program, TRACE_BACKEND="jsonl", TRACE_JSONL_PATH=str(path))
    names = Counter(score.name for score in records(path))
    assert names == {"preload": 1, "parent": 300, "a": 300, "b": 300, "c": 300}
