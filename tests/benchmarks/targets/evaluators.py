"""One evaluation's cost, for 1,000 outputs and four trivial evaluators, beside pydantic-evals'.

Ours is the whole time of `evaluate()`, with its default timeout on. Theirs is the time of
`Dataset.evaluate` less that of the same dataset with no evaluators, as it also runs a task for each
case. It sets no timeouts, and calls sync evaluators on its loop. Neither has a trace backend. Both
take the outputs one at a time, and then all at once. Each figure is the median of three turns.
"""

import asyncio
import gc
from dataclasses import dataclass
from functools import partial

from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator

from studio.runtime.evaluation import evaluate, evaluator
from studio.runtime.flow import evaluated
from tests.benchmarks.measuring import Amount, Ratio, in_turns, seconds

OUTPUTS = [f"Answer {number}" for number in range(1_000)]
NAMES = ("first", "second", "third", "fourth")
EVALUATIONS = len(OUTPUTS) * len(NAMES)


def has_text(context):
    return bool(context.output_text)


async def has_text_async(context):
    return bool(context.output_text)


@dataclass
class HasText(Evaluator):
    def evaluate(self, ctx):
        return bool(ctx.output)


@dataclass
class HasTextAsync(Evaluator):
    async def evaluate(self, ctx):
        return bool(ctx.output)


async def answer(text):
    return text


async def ours(using, together):
    calls = (evaluate(text, input=text, using=using) for text in OUTPUTS)
    results = await asyncio.gather(*calls) if together else [await call for call in calls]
    assert sum(each.score for result in results for each in result.values()) == EVALUATIONS


async def theirs(dataset, together):
    report = await dataset.evaluate(answer, max_concurrency=None if together else 1, progress=False)
    passed = sum(each.value for case in report.cases for each in case.assertions.values())
    assert passed == len(OUTPUTS) * len(dataset.evaluators)


async def on_a_node(using):
    node = evaluated(answer, evaluators=using)
    for text in OUTPUTS:
        await node(text)


async def bare_tasks():
    async def limited(text):
        async with asyncio.timeout(90):
            return await answer(text)

    for text in OUTPUTS:
        await asyncio.gather(*(limited(text) for _ in NAMES))


async def bare_thread_hops():
    for text in OUTPUTS:
        await asyncio.gather(*(asyncio.to_thread(bool, text) for _ in NAMES))


def per_evaluation(work):
    gc.collect()
    return seconds(lambda: asyncio.run(work())) / EVALUATIONS


def figures(kind, function, their_class, at_most):
    using = [evaluator(name)(function) for name in NAMES]
    cases = [Case(name=text, inputs=text) for text in OUTPUTS]
    evaluators = [type(name, (their_class,), {})() for name in NAMES]
    datasets = [Dataset(name="answers", cases=cases, evaluators=each) for each in (evaluators, [])]
    for manner, together in (("one output at a time", False), ("all outputs at once", True)):
        works = [partial(theirs, dataset, together) for dataset in datasets]
        own, whole, tasks = in_turns(
            partial(ours, using, together), *works, rounds=3, timer=per_evaluation
        )
        yield Ratio(
            f"One {kind} evaluation, {manner}", own, "pydantic-evals", whole - tasks, at_most
        )
    (attached,) = in_turns(partial(on_a_node, using), rounds=3, timer=per_evaluation)
    yield Amount(f"One {kind} evaluation on a node, isolated from it", attached, "s")


def measure():
    yield from figures("async", has_text_async, HasTextAsync, 1 / 3)
    yield from figures("sync", has_text, HasText, 3 / 4)
    task, hop = in_turns(bare_tasks, bare_thread_hops, rounds=3, timer=per_evaluation)
    yield Amount("A bare task with a timeout", task, "s")
    yield Amount("A bare thread hop", hop, "s")
