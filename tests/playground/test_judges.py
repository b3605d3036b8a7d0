import pytest

from studio.playground.judges import Judge, judges_of
from studio.playground.launch import prepare_setup
from studio.workspace.survey import survey_project
from tests.support.projects import PLAIN

POLICY = """\
from app.config import judge_llm
from studio.runtime.evaluation import RubricEvaluator, evaluator

quality = RubricEvaluator("quality", {"clear": "It is clear."}, llm=judge_llm)


@evaluator("polite", judge_llm=judge_llm)
async def polite(context, *, judge): ...
"""
CONFIG = """\
import os
from studio.runtime.config import LLMConfig, resolve_env_override
open("ran", "w")
judge_llm = {}
"""
LOCAL = "JUDGE_MODEL=small\nJUDGE_BASE_URL=http://me:secret@127.0.0.1:9/v1?key=secret\n"
URL, VARIABLES, TABLE = "http://127.0.0.1:9/v1", "JUDGE_* variables", "[models.a] in registry.toml"


@pytest.mark.parametrize(
    ("config", "env", "expected"),
    [
        ("LLMConfig.from_env(temperature=0.0)", LOCAL, ("small", URL, VARIABLES)),
        ("LLMConfig()", LOCAL, ("small", URL, VARIABLES)),
        ("LLMConfig.from_env('B')", LOCAL + "B_MODEL_ID=a", ("large", URL, TABLE)),
        ("LLMConfig(id=resolve_env_override('JUDGE_MODEL_ID', 'a'))", "", ("large", URL, TABLE)),
        (f"LLMConfig(model='own', base_url='{URL}')", LOCAL, ("own", URL, "your code")),
        (
            "LLMConfig(model=os.getenv('JUDGE_MODEL'), base_url=os.environ.get('JUDGE_BASE_URL'))",
            LOCAL,
            ("small", URL, "your code"),
        ),
        ("LLMConfig(model=input())", LOCAL, (None, None, "your code")),
        ("LLMConfig(**vars())", LOCAL, (None, None, "your code")),
        (
            "LLMConfig.from_env()",
            "JUDGE_MODEL=small",
            ("small", None, VARIABLES, "JUDGE_BASE_URL is not set."),
        ),
        (
            "LLMConfig(id='b')",
            "",
            (
                *(None, None, "[models.b] in registry.toml"),
                "registry.toml has no [models.b]. Its models: a.",
            ),
        ),
    ],
)
def test_the_judge_is_read_without_running_or_guessing(config, env, expected, make_project):
    project = make_project(
        PLAIN
        | {"app/evaluation.py": POLICY, "app/config.py": CONFIG.format(config), ".env": env}
        | {"registry.toml": f"[models.a]\nmodel = 'large'\nbase_url = '{URL}'\n"}
    )
    survey = survey_project(project)
    setup = prepare_setup(project, survey.settings, survey.flow())
    assert judges_of(project, survey.flow(), setup) == (
        Judge(*expected, refs=("quality", "polite")),
    )
    assert not (project.root / "ran").exists()


def test_the_shell_cannot_send_the_projects_key_to_another_endpoint(make_project, monkeypatch):
    manifest = '{"graphs": {"graph": "app/graph.py:graph"}, "env": ".env.local"}'
    saved = f"JUDGE_BASE_URL={URL}\nJUDGE_API_KEY=saved"
    project = make_project(PLAIN | {"langgraph.json": manifest, ".env.local": saved})
    survey = survey_project(project)
    for url, key in ((f"{URL}/", "saved"), ("http://127.0.0.1:10/v1", "")):
        monkeypatch.setenv("JUDGE_BASE_URL", url)
        setup = prepare_setup(project, survey.settings, survey.flow())
        assert setup.environment["JUDGE_API_KEY"] == key
