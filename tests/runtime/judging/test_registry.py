import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest

from studio.runtime.config import LLMConfig
from studio.runtime.evaluation import (
    EvaluationJudge,
    Evaluator,
    GroundednessEvaluator,
    RubricEvaluator,
    evaluator,
)
from studio.runtime.models import (
    AgentAddress,
    Registry,
    RegistryError,
    resolve_agent,
    resolve_model,
    resolve_prompt,
    set_registry,
)
from studio.runtime.tracing import trace

FILE = """
version = 1

[models.judge]
model = "small"
base_url = "{url}"
api_key_env = "JUDGE_KEY"
temperature = 1
provider_extra = {{ seed = 1, top_p = 0.5 }}

[prompts.greeting]
file = "greeting.md"

[agents.billing]
url = "http://127.0.0.1:8101"
"""


async def test_the_projects_file_resolves_models_prompts_and_agents(
    judge, asking, result_of, tmp_path, monkeypatch
):
    text = FILE.format(url=judge.base_url)
    (tmp_path / "registry.toml").write_text(text, "utf-8-sig", newline="\r\n")
    (tmp_path / "greeting.md").write_text("안녕", "utf-8")
    (tmp_path / ".env").write_text("JUDGE_KEY=its-own\n")
    monkeypatch.setenv("JUDGE_MODEL_ID", "judge")
    monkeypatch.setenv("JUDGE_API_KEY", "for-another-endpoint")
    judge.api_key = "its-own"
    config = LLMConfig.from_env(temperature=0.0, provider_extra={"seed": 2})
    assert (await result_of(asking(config))).score == 1.0
    sent = [judge.requests[0].body[name] for name in ("model", "temperature", "seed", "top_p")]
    assert sent == ["small", 0.0, 2, 0.5]
    assert await resolve_prompt("greeting") == "안녕"
    assert await resolve_agent("billing") == AgentAddress("http://127.0.0.1:8101")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "There is no registry.toml"),
        ("version = 2", "version = 1"),
        ("[models.judge", "not valid TOML"),
        ("[Models.judge]", "has 'Models'"),
        ("[models.other]", r"no \[models.judge\]. Its models: other"),
        ("[models.judge]\nmodel = 'm'", "set base_url"),
        ("[models.judge]\napi_key = 'secret'", "'api_key' is not one of"),
        ("[models.judge]\nmodel = 'm'\nbase_url = 'u'\napi_key_env = 'secret'", "is not set"),
        ("[models.judge]\nmodel = 'm'\nbase_url = 'u'\ntemperature = '0'", "temperature must"),
    ],
)
async def test_a_mistake_in_the_file_is_named(text, message, tmp_path):
    if text:
        (tmp_path / "registry.toml").write_text(text)
    with pytest.raises(RegistryError, match=message) as raised:
        await resolve_model(LLMConfig(id="judge"))
    assert "secret" not in str(raised.value)


def test_first_calls_from_many_loops_resolve_once_and_a_failure_is_not_kept(release):
    asked = []

    class Slow(Registry):
        async def prompt(self, id):
            asked.append(id)
            if len(asked) == 1:
                raise OSError("down")
            release.wait(30)
            return "text"

    set_registry(Slow())
    with pytest.raises(RegistryError, match="raised OSError"):
        asyncio.run(resolve_prompt("p"))
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(resolve_prompt("p"), 0.01))
    with ThreadPoolExecutor(8) as pool:
        found = pool.map(lambda _: asyncio.run(resolve_prompt("p")), range(8))
        release.set()
        assert (list(found), asked) == (["text"] * 8, ["p", "p"])


def rubric(rubric=None, reason_language=None, version="v1", **fields):
    config = LLMConfig(**{"model": "m", "base_url": "http://127.0.0.1/v1"} | fields)
    return RubricEvaluator(
        rubric=rubric or {"a": "A."},
        judge_llm=config,
        reason_language=reason_language,
        version=version,
    )


def test_the_variant_follows_the_policy_and_no_secret():
    others = [
        rubric(),
        rubric({"a": "B."}),
        rubric(reason_language="ko"),
        rubric(version="v2"),
        rubric(model="n"),
        rubric(temperature=0),
        rubric(base_url="http://127.0.0.1/v2"),
        rubric(provider_extra={"reasoning_effort": "none"}),
        GroundednessEvaluator("A.", judge_llm=rubric().judge_llm),
    ]
    assert len({each.policy_variant for each in others}) == len(others)
    same = [
        rubric(api_key="k"),
        rubric(base_url="http://user:password@127.0.0.1:80/v1/?key=k"),
        rubric(provider_extra={"api_key": "k", "token": "k", "extra_headers": {"X": "k"}}),
        rubric(max_concurrency=2),
    ]
    assert {each.policy_variant for each in same} == {rubric().policy_variant}


async def test_scores_belong_to_the_model_that_the_registry_gave(judge, result_of, recorder):
    class Fixed(Registry):
        def __init__(self, **fields):
            self.config = judge.config(**fields)

        def model(self, id):
            return self.config

    plain = evaluator("plain", version="v7")(lambda context: True)
    with trace("turn"):
        for fields in ({"api_key": "one"}, {"api_key": "two"}, {"model": "larger"}):
            set_registry(Fixed(**fields))
            await result_of(RubricEvaluator(rubric={"a": "A."}, judge_llm=LLMConfig(id="judge")))
        await result_of(plain)
    first, rotated, larger, _ = (report.policy_id for report in recorder.reports)
    assert first == rotated != larger
    direct = RubricEvaluator(rubric={"a": "A."}, judge_llm=judge.config())
    variants = [score.metadata["policyVariant"] for score in recorder.scores]
    assert (variants[0], variants[3]) == (direct.policy_variant, "v7")


async def test_a_class_that_holds_a_judge_has_a_policy_for_each_model(
    judge, result_of, recorder, monkeypatch
):
    class Own(Evaluator):
        def __init__(self):
            super().__init__("own")
            self.judge = EvaluationJudge()

        async def evaluate(self, context):
            return await self.judge.score(criteria="It is kind.", input={})

    monkeypatch.setenv("JUDGE_BASE_URL", judge.base_url)
    with trace("turn"):
        for model in ("small", "small", "large"):
            monkeypatch.setenv("JUDGE_MODEL", model)
            await result_of(Own())
    first, again, other = (report.policy_id for report in recorder.reports)
    assert first == again != other


def test_a_temperature_past_every_float_is_refused_by_name():
    with pytest.raises(ValueError, match="temperature"):
        LLMConfig(temperature=10**400)
