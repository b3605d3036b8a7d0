import copy
import functools
import math
import pickle
import threading
from dataclasses import dataclass

import pytest
from pydantic import BaseModel

from studio.runtime.evaluation import (
    EvaluationContext,
    EvaluationResult,
    Evaluator,
    OutputReadyEvaluator,
    RuntimeOutput,
    evaluate,
    evaluator,
    pass_status,
)


@pytest.fixture(params=["sync", "async"])
def returning(request):
    def make(value):
        async def later(context):
            return value

        return evaluator("e")(later if request.param == "async" else lambda context: value)

    return make


@pytest.mark.parametrize(
    ("returned", "score"),
    [(0.0, 0.0), (0.25, 0.25), (1.0, 1.0), (True, 1.0), (False, 0.0), (None, None)],
)
async def test_a_float_bool_or_none_becomes_a_result(returning, returned, score):
    result = await returning(returned).evaluate(EvaluationContext())
    assert result == EvaluationResult(score)
    assert type(result.score) is type(score)


async def test_a_result_is_returned_as_it_is(returning):
    result = EvaluationResult(0.5, "half", {"n": 1})
    assert await returning(result).evaluate(EvaluationContext()) is result


@pytest.mark.parametrize("returned", [0, 1, "0.5", [1.0], {"score": 1.0}])
async def test_other_types_are_refused(returning, returned):
    with pytest.raises(TypeError, match="must be a float"):
        await returning(returned).evaluate(EvaluationContext())


@pytest.mark.parametrize("returned", [-0.001, 1.001, math.nan, math.inf, -math.inf])
async def test_floats_outside_the_range_are_refused(returning, returned):
    with pytest.raises(ValueError, match="from 0 to 1"):
        await returning(returned).evaluate(EvaluationContext())


async def test_a_sync_function_runs_off_the_event_loop():
    loop_thread = threading.current_thread()
    elsewhere = evaluator("e")(lambda context: threading.current_thread() is not loop_thread)
    assert (await elsewhere.evaluate(EvaluationContext())).score == 1.0


async def test_an_async_function_behind_a_sync_decorator_is_awaited():
    async def score(context):
        return 0.5

    wrapped = evaluator("e")(functools.wraps(score)(lambda context: score(context)))
    assert (await wrapped.evaluate(EvaluationContext())).score == 0.5


def test_the_decorators_defaults():
    made = evaluator("e")(lambda context: None)
    assert (made.name, made.threshold, made.version) == ("e", 0.5, "v1")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"threshold": True}, TypeError),
        ({"threshold": "0.5"}, TypeError),
        ({"threshold": None}, TypeError),
        ({"threshold": math.nan}, ValueError),
        ({"threshold": math.inf}, ValueError),
        ({"threshold": 1.5}, ValueError),
        ({"threshold": -1}, ValueError),
        ({"name": " "}, ValueError),
        ({"name": "n" * 201}, ValueError),
        ({"version": 2}, TypeError),
    ],
)
def test_bad_arguments_are_refused_at_once(arguments, error):
    with pytest.raises(error, match=next(iter(arguments))):
        evaluator(**{"name": "e", **arguments})


def test_a_bare_decorator_is_told_to_take_a_name():
    with pytest.raises(TypeError, match=r'write @evaluator\("name"\)'):
        evaluator(lambda context: None)


@pytest.mark.parametrize("function", [lambda: 1.0, lambda a, b: 1.0, lambda c: (yield 1.0), 3])
def test_a_function_that_cannot_score_a_context_is_refused(function):
    with pytest.raises(TypeError, match="Evaluator 'e' must"):
        evaluator("e")(function)


@pytest.mark.parametrize(
    ("score", "threshold", "status"),
    [(0.8, 0.8, True), (0.79, 0.8, False), (0.0, 0, True), (None, 0.8, None), (1.0, None, None)],
)
def test_a_score_passes_from_the_threshold_up(score, threshold, status):
    assert pass_status(EvaluationResult(score), threshold=threshold) is status


def test_pass_status_refuses_a_bool_threshold():
    with pytest.raises(TypeError, match="threshold"):
        pass_status(EvaluationResult(None), threshold=True)


def test_a_result_bounds_its_reason_and_holds_no_exception_text():
    assert len(EvaluationResult(1.0, "가" * 10**6).reason) == 2000
    assert EvaluationResult(1.0, ["a", 1]).reason == '["a", 1]'
    result = EvaluationResult(1.0, KeyError("sk-1"), {"why": OSError("sk-1")})
    assert (result.reason, result.details) == ("[KeyError]", {"why": "[OSError]"})


def test_a_result_is_a_score_or_an_error_but_not_both():
    with pytest.raises(ValueError, match="no score"):
        EvaluationResult(1.0, error_code="upstream_down")


class ByAttributes(Evaluator):
    name = "custom"
    threshold = 0.9

    def evaluate(self, context):
        return 0.75


class ByConstructor(Evaluator):
    def __init__(self, score):
        super().__init__("custom", threshold=0.9)
        self.score = score

    async def evaluate(self, context):
        return EvaluationResult(self.score)


@dataclass(frozen=True)
class ByDataclass(Evaluator):
    score: float
    name: str = "custom"

    def evaluate(self, context):
        return self.score


class ByModel(BaseModel):
    name: str = "custom"

    async def evaluate(self, context):
        return 0.75


class BySlots:
    __slots__ = ()
    name = "custom"

    def evaluate(self, context):
        return 0.75


@pytest.mark.parametrize(
    "custom", [ByAttributes(), ByConstructor(0.75), ByDataclass(0.75), ByModel(), BySlots()]
)
async def test_users_own_classes_are_evaluators(custom):
    for each in (custom, copy.deepcopy(custom)):
        assert await evaluate("x", using=[each]) == {"custom": EvaluationResult(0.75)}


def test_an_evaluator_can_be_pickled():
    assert pickle.loads(pickle.dumps(OutputReadyEvaluator("ready"))).name == "ready"


@pytest.mark.parametrize(
    ("output", "score"),
    [
        ("text", 1.0),
        (RuntimeOutput(data={"a": 1}), 1.0),
        (RuntimeOutput(files=[{"uri": "a.pdf"}]), 1.0),
        (RuntimeOutput(text=" \n"), 0.0),
        (object(), 0.0),
        (None, 0.0),
    ],
)
async def test_output_ready_wants_any_text_data_or_file(output, score):
    ready = OutputReadyEvaluator()
    assert (ready.name, ready.threshold, ready.version) == ("output_ready", 1.0, "v1")
    assert (await evaluate(output, using=[ready]))["output_ready"].score == score
