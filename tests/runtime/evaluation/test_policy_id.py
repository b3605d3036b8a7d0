import asyncio
import functools
import linecache
import re
import types
from dataclasses import dataclass

import pytest

from studio.runtime.evaluation import Evaluator, OutputReadyEvaluator, evaluate, evaluator
from studio.runtime.evaluation.policy import definition_digest
from studio.runtime.tracing import trace

POLICY = """\
from studio.runtime.evaluation import Evaluator, OutputReadyEvaluator, evaluator

LIMIT = 10

@evaluator(
    "short",
    threshold=0.7,
)
def short(context):
    return len(context.output_text) < LIMIT

ready = OutputReadyEvaluator(
    threshold=1.0,
)

class LengthEvaluator(Evaluator):
    name = "length"

    def __init__(self, limit):
        self.limit = limit

    def evaluate(self, context):
        return len(context.output_text) < self.limit

length: Evaluator = LengthEvaluator(LIMIT)

class DuckEvaluator:
    name = "duck"

    def evaluate(self, context):
        return LIMIT > 0

duck = DuckEvaluator()

def at_most(limit):
    return evaluator("made")(lambda context: len(context.output_text) < limit)

made = at_most(LIMIT)
listed = [LengthEvaluator(1)]
"""
REFERENCES = ["short", "ready", "length", "duck", "made"]


@pytest.fixture
def load():
    """Run source that only linecache holds, as the Playground's worker does."""
    filename = "/nowhere/app/evaluation.py"

    def run(source):
        linecache.cache[filename] = (len(source), None, source.splitlines(True), filename)
        module = types.ModuleType("policy")
        module.__file__ = filename
        exec(compile(source, filename, "exec"), vars(module))
        return module

    yield run
    linecache.cache.pop(filename, None)


@pytest.fixture
def report(recorder):
    def run(one):
        with trace("request"):
            asyncio.run(evaluate("x", using=[one]))
        return recorder.reports[-1]

    return run


@pytest.mark.parametrize("reference", REFERENCES)
def test_the_reported_digest_is_the_one_read_from_the_file(load, report, reference):
    line = POLICY[: re.search(rf"^(def )?{reference}\b", POLICY, re.M).start()].count("\n") + 1
    reported = report(getattr(load(POLICY), reference)).definition_digest
    assert reported is not None
    assert reported == definition_digest(POLICY, line)


def test_an_evaluator_with_no_top_level_name_reports_no_digest(load, report):
    policy = load(POLICY)
    for one in (policy.listed[0], policy.at_most(3), policy.DuckEvaluator()):
        assert report(one).definition_digest is None


@pytest.mark.parametrize(
    ("old", "new", "changed"),
    [
        ("LIMIT = 10", "# A note.\n\nUNUSED = 1\nLIMIT = 10", []),
        ("LIMIT = 10", "LIMIT = 11", ["short", "length", "duck", "made"]),
        ("threshold=0.7", "threshold=0.8", ["short"]),
        ("threshold=0.7", "threshold=0.7, version='v2'", ["short"]),
        ("threshold=1.0", "threshold=0.5", ["ready"]),
        ("< self.limit", "<= self.limit", ["length"]),
        ("< limit", "<= limit", ["made"]),
    ],
)
def test_an_edit_changes_the_policies_that_it_touches(load, report, old, new, changed):
    def ids(source):
        policy = load(source)
        return {name: report(getattr(policy, name)).policy_id for name in REFERENCES}

    before, after = ids(POLICY), ids(POLICY.replace(old, new))
    assert [name for name in REFERENCES if before[name] != after[name]] == changed


def by_closure(setting):
    return evaluator("e")(lambda context: setting is not None)


def by_default(setting):
    return evaluator("e")(lambda context, setting=setting: True)


def by_partial(setting):
    return evaluator("e")(functools.partial(lambda context, setting: True, setting=setting))


class ByClass(Evaluator):
    name = "e"

    def __init__(self, setting):
        self.calls = 0

    def evaluate(self, context):
        self.calls += 1


@dataclass(slots=True)
class ByDuck:
    setting: object
    name: str = "e"

    def evaluate(self, context):
        return None


class Limits:
    def __init__(self, most):
        self.most = most


def settings():
    plain = [1, 1.0, True, "1", [1], {"a": 1}, {"a": 2}, {1, 2}, re.compile("a"), re.compile("b")]
    return [*plain, Limits(1), Limits(2), len, max, lambda: 1, lambda: 2, by_closure(1)]


@pytest.mark.parametrize("factory", [by_closure, by_default, by_partial, ByClass, ByDuck])
def test_one_factorys_evaluators_share_a_policy_only_with_equal_arguments(report, factory):
    first = [report(factory(setting)).policy_id for setting in settings()]
    again = [report(factory(setting)).policy_id for setting in settings()]
    assert len(set(first)) == len(first)
    assert again == first


def test_state_that_an_evaluator_gathers_is_not_policy(report):
    used = ByClass(1)
    used.evaluate(None)
    assert report(used).policy_id == report(used).policy_id == report(ByClass(1)).policy_id


def test_a_threshold_changed_while_running_is_a_new_policy(report):
    ready = OutputReadyEvaluator()
    before = report(ready).policy_id
    ready.threshold = 0.5
    assert report(ready).policy_id != before


def test_a_rotated_key_is_not_a_new_policy(report):
    ids = {report(ByClass({"api_key": key, "model": "m"})).policy_id for key in ("sk-1", "sk-2")}
    assert len(ids) == 1


def test_arguments_that_are_endless_or_unreadable_still_give_an_id(report):
    class Unreadable:
        def __getattribute__(self, name):
            raise OSError("closed")

    looped = []
    looped.extend([looped] * 50)
    assert report(ByClass([looped, Unreadable()])).policy_id


def test_code_with_no_source_is_told_apart_by_its_bytecode(report):
    functions = [eval(f"lambda context: {score}") for score in (0.1, 0.2, 0.1)]
    first, other, same = (report(evaluator("e")(each)).policy_id for each in functions)
    assert first == same != other


def test_another_process_computes_the_same_id(python, tmp_path):
    (tmp_path / "policy.py").write_text(POLICY + "words = LengthEvaluator([{'a', 'b'}, object()])")
    program = f"""
        import asyncio, sys
        sys.path.insert(0, {str(tmp_path)!r})
        import policy
        from studio.runtime.evaluation import evaluate
        from studio.runtime.tracing import TraceBackend, trace, use_trace_backend

        class Printer(TraceBackend):
            def on_evaluation(self, report):
                print(report.policy_id, report.definition_digest)

        with use_trace_backend(Printer()), trace("request"):
            for name in {[*REFERENCES, "words"]}:
                asyncio.run(evaluate("x", using=[getattr(policy, name)], on_error="record"))
    """
    first = python(program, PYTHONHASHSEED="1")
    assert len(first.splitlines()) == 6
    assert "None" not in first
    assert python(program, PYTHONHASHSEED="2") == first
