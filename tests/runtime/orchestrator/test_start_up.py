from pathlib import Path

import httpx
import pytest

from studio.runtime.orchestrator import (
    AgenticExecutor,
    Finish,
    OrchestratorConfigError,
    Rule,
    VerificationLoop,
    build_orchestrator_app,
    rules_workflow,
)
from studio.runtime.orchestrator.config import load_config, parse_config
from studio.runtime.serving import AgentClient, AgentFailedError, AgentTimeoutError, agent_card
from tests.runtime.orchestrator.desk import Peer
from tests.runtime.serving.calling import Caller

POLICY = """
[verification.work]
mode = "enforce"
evaluator = "judge"
policy_id = "p1"
agentic_programs = ["support"]
"""
AGENTS = '[agents]\njudge = "http://judge"\n'
TOML = f"{AGENTS}[agentic.support]\n{POLICY}"
LOOP = VerificationLoop.agent(
    evaluator="judge", policy_id="p1", agentic_programs=["support"], mode="enforce"
)


def configure(config: str):
    pass


async def start(toml, agents=None, **options):
    Path("orchestrator.toml").write_text(toml)
    run_turn = options.get("run_turn") or rules_workflow(name="work", **options)
    return await build_orchestrator_app(card=agent_card("desk"), run_turn=run_turn, agents=agents)


def test_the_policy_beside_the_main_script_holds_from_any_folder(tmp_path, monkeypatch):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/orchestrator.toml").write_text(TOML)
    monkeypatch.setattr("__main__.__file__", str(tmp_path / "app/main.py"), raising=False)
    assert load_config(None).verification["work"].mode == "enforce"


def test_one_policy_has_one_digest_however_it_is_written():
    typed = POLICY.replace('"enforce"', '" Enforce"\nmax_revisions = 1').replace("\n", "\r\n")
    assert parse_config(typed).verification["work"].digest == LOOP.digest


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ('or = "judge"', 'or = "jugde"', r"verification.work\]: The evaluator `jugde`.*`judge`\?"),
        ("verification.work", "verification.other", "The workflow `other`"),
        ('["support"]', '["sales"]', "The program `sales`"),
        ('["support"]', "[]", "agentic_programs is empty"),
        ('["support"]', '"support"', "agentic_programs must be a list"),
        ('"p1"', f'"{"p" * 257}"', "policy_id may have 256 characters.*257"),
        ('policy_id = "p1"', "", "`policy_id` is missing"),
        ('"enforce"', '"strict"', "mode must be"),
        ("mode =", "Mode =", r"`Mode`.*Did you mean `mode`"),
        ("mode =", "max_revisions = 2\nmode =", "max_revisions .* 0 to 1"),
        ("mode =", "max_revisions = true\nmode =", "max_revisions"),
        ("mode =", 'on_exhausted = "pass"\nmode =', "on_exhausted"),
        ("verification.work", "verification", r"under a \[verification.WORKFLOW\]"),
        ("[agentic.support]", f"[agentic.{'s' * 129}]", "128 characters"),
        ("[agentic.support]", '[agentic.support]\ntools = ["find"]', "The tool `find`"),
        ("[agentic.support]", '[agentic.support]\nagents = ["x"]', "The agent `x`"),
        ("[agentic.support]", '[agentic.support]\nagents = ["judge"]', "`judge`.*may only judge"),
        ("[agentic.support]", '[agentic.support]\nread_only = ["x"]', "read_only name `x`"),
        ("[agentic.support]", "[agentic.support]\n[agentic.sales]", "no rules, and 2 programs"),
        ("[agentic.support]", "[rules.work]", r"\[\[rules.work\]\]"),
        ("[agentic.support]", "[[rules.work]]", "rule 1: A rule needs"),
        (
            "[agentic.support]",
            '[rules]\nwork = [{agent = "judge"}, {agentic = "support"}]\n[agentic.support]',
            "`support` is not one that the workflow's rules can reach",
        ),
    ],
)
async def test_a_mistake_is_refused_by_name(old, new, complaint):
    with pytest.raises(OrchestratorConfigError, match=complaint):
        await start(TOML.replace(old, new))


@pytest.mark.parametrize(
    ("toml", "options", "complaint"),
    [
        (TOML, {"verification": LOOP}, r"`work` has verification= .* \[verification.work\]"),
        (TOML, {"programs": [AgenticExecutor("support")]}, "`support`: It is defined twice"),
        (TOML, {"run_turn": lambda turn: "hi"}, "plain function"),
        (TOML, {"rules": [Rule(agent="nobody")]}, "`nobody`"),
        (TOML, {"tools": [configure]}, "`configure` has a parameter `config`"),
        ("[agentic.support]", {"verification": LOOP}, "verification= of `work`.*`judge`"),
    ],
)
async def test_code_and_file_must_agree(toml, options, complaint):
    with pytest.raises(OrchestratorConfigError, match=complaint):
        await start(toml, **options)


async def test_a_served_workflow_streams_no_candidate_and_says_when_to_retry():
    judge = Peer("http://judge")
    judge.script += ["revise", "review", AgentTimeoutError(), "pass"]
    program = AgenticExecutor("support", controller=lambda state: Finish("A candidate."))
    app = await start(POLICY, {"judge": judge}, programs=[program])
    events = str(await Caller(app).stream())
    assert ("VERIFICATION_EXHAUSTED" in events, "A candidate" in events) == (True, False)

    client = AgentClient("http://desk", transport=httpx.ASGITransport(app))
    with pytest.raises(AgentFailedError) as failed:
        await client.call("hi")
    assert (failed.value.code, failed.value.retryable) == ("VERIFICATION_EVALUATOR_TIMEOUT", True)
    assert (await client.call("hi", context_id=failed.value.context_id)).text == "A candidate."
