import pytest

from studio.runtime.evaluation import evaluate, evaluator
from studio.runtime.models import chat, retrying, set_registry
from studio.runtime.testing import ScriptedJudge


@pytest.fixture(autouse=True)
def _alone(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(retrying, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr(chat, "_format_from", {})
    yield
    set_registry(None)


@pytest.fixture
def judge():
    with ScriptedJudge(1.0) as scripted:
        yield scripted


@pytest.fixture
def result_of():
    async def run(check, output="Five days.", input="How long?", **options):
        results = await evaluate(output, input=input, using=[check], on_error="record", **options)
        return results[check.name]

    return run


@pytest.fixture
def asking():
    """Makes an evaluator that asks a judge with this config for one score."""

    def make(config, name="polite", **options):
        @evaluator(name, judge_llm=config, **options)
        async def polite(context, *, judge):
            return await judge.score(criteria="It is polite.", input={"said": context.output})

        return polite

    return make
