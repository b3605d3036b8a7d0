import pytest

from graph_ir import Location, Wiring
from studio.runtime.orchestrator import OrchestratorConfigError
from studio.runtime.orchestrator.config import child_agents, parse_config
from studio.runtime.orchestrator.plan import planned
from studio.workspace.live import LiveSurvey
from studio.workspace.survey import survey_project
from studio.workspace.writing.editing import FlowEdit, apply
from tests.support.commands import run_studio
from tests.support.orchestrators import (
    CODE_POLICY,
    MAIN,
    POLICY,
    TOML,
    WITHOUT_POLICY,
    orchestrator,
)
from tests.support.projects import SERVER, served, write_files

CONFIG = 'ROOT / "orchestrator.toml"'
FILE, CODE = "orchestrator.toml", "app/flow.py"
AGENTS = TOML.partition("[agentic")[0]


def survey(make_project, files):
    return survey_project(make_project(files))


def edited(old, new):
    assert old in TOML
    return orchestrator(new.join(TOML.rsplit(old, 1)))


@pytest.mark.parametrize("prefix", ["studio.runtime", "llamon_agent"])
def test_graph_gives_the_workflow_and_runs_none_of_it(make_project, prefix):
    files = {path: text.replace("studio.runtime", prefix) for path, text in orchestrator().items()}
    project = make_project(files | {"app/__init__.py": "open('ran', 'w')"})
    printed = run_studio("graph", "--json", "--project", project.root)

    def at(line, file=FILE):
        return {"file": file, "line": line}

    route = {"reachable": True, "implied": False}
    assert printed["diagnostics"] == []
    assert printed["graphs"][0]["workflow"] == at(12, CODE) | {
        "name": "work",
        "config": FILE,
        "routes": [
            {"kind": "program", "target": "support", "conditions": ['the text has "refund"']}
            | {"read_only": None, **route, **at(16)},
            {"kind": "agent", "target": "orders", "conditions": []}
            | {"read_only": False, **route, **at(20)},
        ],
        "programs": [
            {
                "name": "support",
                "tools": [
                    {"name": "lookup", "read_only": True, **at(4, CODE)},
                    {"name": "refund", "read_only": False, **at(8, CODE)},
                ],
                "agents": [{"name": "orders", "read_only": False, **at(5)}],
                **{"max_steps": 8, "max_tool_calls": 6, **at(7)},
                **{"limits": {}, "completion_gate": None},
            }
        ],
        "agents": [
            {"alias": "judge", "target": "registry:judge", **at(4)},
            {"alias": "orders", "target": "http://127.0.0.1:8101", **at(5)},
        ],
        "verification": {
            **{"source": "toml", "mode": "observe", "evaluator": "judge"},
            **{"policy_id": "quality-v1", "agentic_programs": ["support"]},
            **{"max_revisions": 1, "on_truncated": "allow", **at(23)},
        },
        "unknown": [],
    }
    assert not list(project.root.rglob("ran"))


@pytest.mark.parametrize(
    ("config", "found"),
    [
        ("None", FILE),
        ('"conf/live.toml"', "conf/live.toml"),
        ('Path("conf", "live.toml").resolve()', "conf/live.toml"),
        ('str(Path(__file__).with_name("conf") / "live.toml")', "conf/live.toml"),
        ('Path(__file__).parents[0].joinpath("conf", "live.toml")', "conf/live.toml"),
        ('os.path.join(os.path.dirname(__file__), "conf/live.toml")', "conf/live.toml"),
        ('os.environ["CONFIG"]', None),
        ('"/etc/desk.toml"', None),
        ('ROOT.parent / "desk.toml"', None),
        ('ROOT / ("a.toml" if os.getenv("A") else "b.toml")', None),
    ],
)
def test_the_toml_is_the_one_that_config_names_or_is_unknown(make_project, config, found):
    main = "import os\n" + MAIN.replace(CONFIG, config)
    other = {"conf/live.toml": TOML.replace("observe", "off")}
    read = survey(make_project, orchestrator(main=main) | other)
    workflow = read.flows[0].workflow
    mode = {FILE: "observe", None: "unknown"}.get(found, "off")
    assert (workflow.config_file, workflow.mode, read.diagnostics) == (found, mode, ())


@pytest.mark.parametrize(
    ("files", "file", "line", "words"),
    [
        (edited("version = 1", "version = "), FILE, 1, "not valid TOML"),
        (edited("version = 1", "version = 2"), FILE, 1, "has version 2"),
        (edited("version = 1", 'version = "1"'), FILE, 1, "a whole number with no quotes"),
        (edited(POLICY, POLICY.replace("verification", "verify")), FILE, 23, "`verify` is not a"),
        (edited("mode =", "mdoe ="), FILE, 24, "Did you mean `mode`?"),
        (edited('"observe"', '"on"'), FILE, 24, "mode must be"),
        (edited("quality-v1", "q" * 257), FILE, 26, "policy_id may have 256 characters"),
        (edited('evaluator = "judge"\n', ""), FILE, 23, "`evaluator` is missing"),
        (edited("verification.work", "verification.wrok"), FILE, 23, "Did you mean `work`?"),
        (edited('"judge"', '"jugde"'), FILE, 25, "The evaluator `jugde` is not in [agents]"),
        (edited('["support"]', '["sales"]'), FILE, 27, "The program `sales` is not one that"),
        (
            edited('keywords = ["refund"]\nagentic = "support"', 'agent = "orders"'),
            FILE,
            26,
            "reach",
        ),
        (edited('agentic = "support"', 'agentic = "sales"'), FILE, 18, "`sales` is not defined"),
        (edited('agent = "orders"', 'agent = "ordres"'), FILE, 21, "A rule's agent `ordres`"),
        (edited('agent = "orders"', 'agent = "judge"'), FILE, 25, "It may only judge"),
        (edited('agents = ["orders"]', 'agents = ["judge"]'), FILE, 25, "It may only judge"),
        (edited('agent = "orders"', 'agnet = "orders"'), FILE, 21, "rule 2: The key `agnet`"),
        (edited('"lookup", "refund"', '"lookup", "pay"'), FILE, 12, "The tool `pay`"),
        (edited('["orders"]', '["stock"]'), FILE, 13, "The agent `stock`"),
        (edited('["lookup"]', '["look"]'), FILE, 14, "The read_only name `look`"),
        (edited("registry:judge", "judge"), FILE, 4, "[agents] judge"),
        (orchestrator(TOML, CODE_POLICY), CODE, 15, "Keep one of them"),
        (orchestrator(TOML, "rules=[Rule(agentic='support')]"), CODE, 15, "has rules= in its code"),
        (orchestrator(TOML, "programs=[AgenticExecutor('support')]"), FILE, 7, "defined twice"),
        (orchestrator(WITHOUT_POLICY, CODE_POLICY.replace("judge", "x")), CODE, 16, "`x` is not"),
        (orchestrator(WITHOUT_POLICY, CODE_POLICY.replace("-v1", "q" * 256)), CODE, 17, "have 256"),
        (orchestrator(AGENTS), CODE, 12, "no rules, and 0 programs"),
    ],
)
def test_what_start_up_refuses_is_reported_at_its_line(make_project, files, file, line, words):
    [problem] = survey(make_project, files).diagnostics
    assert (problem.severity, problem.file, problem.line) == ("error", file, line)
    assert words.lower() in problem.message.lower()
    with pytest.raises(OrchestratorConfigError) as refusal:
        start(files)
    assert words in str(refusal.value)


def start(files):
    exec(files[CODE], names := {})
    config = parse_config(files[FILE])
    return planned(names["workflow"], config, child_agents(None, config, None))


def test_each_faulty_table_is_reported_and_fails_the_check(make_project):
    toml = TOML.replace("read_only", "readonly").replace("policy_id", "policy")
    project = make_project(orchestrator(toml))
    found = run_studio("check", "--json", "--project", project.root, status=1)["diagnostics"]
    assert [(each["code"], each["line"]) for each in found] == [
        ("invalid_orchestrator", 14),
        ("invalid_orchestrator", 26),
    ]


def test_a_table_with_an_empty_name_is_reported_at_its_line(make_project):
    found = survey(make_project, orchestrator(TOML.replace("agentic.support", 'agentic.""')))
    assert (FILE, 7) in [(each.file, each.line) for each in found.diagnostics]


def test_a_missing_file_and_a_policy_for_a_plain_function_are_reported(make_project, root):
    [missing] = survey(make_project, orchestrator(None)).diagnostics
    assert (missing.file, missing.line) == ("main.py", 11)
    read = survey(make_project, orchestrator(AGENTS + POLICY) | {CODE: "def workflow(turn): ..."})
    [unused] = read.diagnostics
    assert (read.flows[0].workflow, unused.line) == (None, 7)
    assert "It needs a rules_workflow()" in unused.message


def with_agents(code, after=""):
    main = MAIN.replace("run_turn", f"agents={code}, run_turn")
    main = main.replace("build_app()", "build_app(given=None)") + after
    return orchestrator(TOML.replace("judge =", "other ="), main=main)


@pytest.mark.parametrize(
    ("files", "unknown"),
    [
        (with_agents("{'judge': client()}"), ()),
        (with_agents("discover()"), ("agents",)),
        (with_agents("{name: url for name, url in found()}"), ("agents",)),
        (with_agents("given", "if __name__ == '__main__':\n    build_app(load())"), ("agents",)),
        (orchestrator(AGENTS + POLICY, "programs=load()"), ("routes", "programs")),
        (orchestrator(AGENTS + POLICY, "programs=[AgenticExecutor(name(), tools=find())]"), ()),
        (orchestrator(AGENTS + POLICY, "rules=[Rule(agent='orders'), *more()]"), ("routes",)),
        (orchestrator(AGENTS + POLICY, "**options()"), ("routes", "programs")),
        (orchestrator(WITHOUT_POLICY, "verification=load()"), ("verification",)),
        (
            orchestrator() | {CODE: "from elsewhere import workflow"},
            ("name", "routes", "programs", "verification"),
        ),
    ],
)
def test_code_that_cant_be_read_is_unknown_and_raises_no_alarm(make_project, files, unknown):
    read = survey(make_project, files)
    assert (read.flows[0].workflow.unknown, read.diagnostics) == (unknown, ())


def test_a_workflow_in_code_is_read_as_far_as_its_values_are_known(make_project):
    keywords = f"""{CODE_POLICY.replace('"enforce"', "setting()")},
    programs=[AgenticExecutor("support", tools=[lookup, made()], read_only=["lookup", *more()])],
    rules=[
        Rule(agentic="support", equals={{"tier": "gold"}}, when=refund),
        Rule(agent="orders", keywords=words(), read_only=True),
        Rule(agent="orders"),
        Rule(agentic="support"),
    ]"""
    read = survey(make_project, orchestrator(AGENTS, keywords))
    workflow = read.flows[0].workflow
    assert read.diagnostics == ()
    assert (workflow.mode, workflow.policy.policy_id) == ("unknown", "quality-v1")
    assert (workflow.locked.file, workflow.locked.line) == (CODE, 19)
    assert [(it.conditions, it.read_only, it.reachable) for it in workflow.routes] == [
        (('tier is "gold"', "refund is true"), False, True),
        (None, True, True),
        ((), False, True),
        ((), False, False),
    ]
    tools = workflow.programs[0].capabilities
    assert [(it.name, it.read_only) for it in tools] == [("lookup", True), (None, None)]


def test_the_only_program_takes_every_request_and_a_first_policy_fits(make_project):
    toml = f'{AGENTS}[agentic."고객 지원"]\n'
    workflow = survey(make_project, orchestrator(toml)).flows[0].workflow
    assert [(it.target, it.implied) for it in workflow.routes] == [("고객 지원", True)]
    assert workflow.mode == "none"
    plan = start(orchestrator(toml + workflow.first_policy("judge")))
    assert plan.policy.agentic_programs == ("고객 지원",)


def test_an_open_project_follows_its_toml_and_keeps_the_last_good_reading(make_project):
    project = make_project(orchestrator())
    live = LiveSurvey(project)
    seen = []
    for toml in (TOML, TOML.replace("observe", "off"), "[", TOML):
        write_files(project.root, {FILE: toml})
        live.changed(frozenset({FILE}))
        [flow] = live.current().flows
        seen.append((flow.workflow.mode, bool(flow.stale)))
    assert seen == [("observe", False), ("off", False), ("off", True), ("observe", False)]


def test_an_adapted_agent_leads_to_its_own_code_and_takes_evaluators(make_project, root):
    main = SERVER.replace("import create", "import VerificationEvaluatorAdapter, create")
    main = main.replace("=agent", "=VerificationEvaluatorAdapter(agent, required_criteria=('a',))")
    edit = FlowEdit(project := make_project(served("def agent(request): ...", main)), None)
    node = edit.node("agent")
    assert node.definition == Location("app/agent.py", 1)
    apply(project, edit.wire("agent", Wiring(("short",))))
    [graph] = run_studio("graph", "--json", "--project", root)["graphs"]
    assert graph["verification_evaluator"] == {"required_criteria": ["a"]}
    assert graph["nodes"][0]["evaluators"] == ["short"]

    write_files(root, {"main.py": main.replace("card=", "upstream_parts_policy='append', card=")})
    assert [each.code for each in survey_project(project).diagnostics] == ["invalid_server"]


GATE = """\
[agentic.support.completion_gate]
judgment_engine = "off"
requirements = ["Name a day."]
required_actions = ["lookup"]
stop = "refund"
"""


def gated(old="", new="", rest=WITHOUT_POLICY):
    return orchestrator(GATE.replace(old, new) + rest.removeprefix("version = 1"), "hooks=[refund]")


def test_a_completion_gate_is_described_with_its_hooks(make_project):
    project = make_project(gated())
    printed = run_studio("graph", "--json", "--project", project.root)
    assert printed["diagnostics"] == []
    assert printed["graphs"][0]["workflow"]["programs"][0]["completion_gate"] == {
        **{"judgment_engine": "llm", "max_revisions": 2, "requirements": ["Name a day."]},
        **{"required_actions": ["lookup"], "personal_sources": [], "file": FILE, "line": 1},
        "hooks": {"stop": {"name": "refund", "file": CODE, "line": 8}},
    }


@pytest.mark.parametrize(
    ("files", "line", "words"),
    [
        (gated("requirements", "requirments"), 3, "Did you mean `requirements`?"),
        (gated('"off"', '"none"'), 2, 'judgment_engine must be "llm" or "jev"'),
        (gated('"lookup"', '"look"'), 4, "The required_actions name `look`"),
        (gated('"refund"', '"signed"'), 5, "The hook `signed` is not"),
        (gated(rest=TOML), 32, "has a completion gate, and is in agentic_programs"),
    ],
)
def test_a_gates_fault_is_reported_at_its_line(make_project, files, line, words):
    (found,) = survey(make_project, files).diagnostics
    assert (found.file, found.line, words in found.message) == (FILE, line, True)


def test_a_gate_that_cannot_be_read_is_not_taken_for_none(make_project):
    keywords = "programs=[AgenticExecutor('support', completion_gate=load())]"
    workflow = survey(make_project, orchestrator(None, keywords, MAIN.replace(CONFIG, "None")))
    assert workflow.flows[0].workflow.unknown == ("completion_gate",)


def test_a_gate_in_code_is_read_too(make_project):
    keywords = "programs=[AgenticExecutor('a', completion_gate=CompletionGate(max_revisions=1))]"
    files = orchestrator(None, keywords, MAIN.replace(CONFIG, "None"))
    files[CODE] = f"from studio.runtime.orchestrator import CompletionGate\n{files[CODE]}"
    [graph] = run_studio("graph", "--json", "--project", make_project(files).root)["graphs"]
    assert graph["workflow"]["programs"][0]["completion_gate"]["max_revisions"] == 1
