import json

import pytest

from studio.experiments.cases import schema
from studio.experiments.cases.case import Population, Selection
from studio.experiments.cases.preflight import preflight
from studio.experiments.cases.topology import topology_of
from studio.experiments.cases.validation import check_text, validate_cases
from studio.workspace.project import Project
from studio.workspace.survey import survey_project
from tests.experiments.cases.samples import SHOP, case
from tests.support.commands import run_studio
from tests.support.projects import write_files

SEEN = {"value": {"items": [1]}, "verified_by": "trace"}
FIND = {"id": "one", "tool": "find_order"}
EPISODE = {
    "initial_state": {},
    "user_policy": {"replies": [{"say": "Yes"}]},
    "invariants": [{"is": "present"}],
}


def steps(*tools, mode="live", **path):
    return case(mode=mode, expected={"tools": list(tools), **path})


def with_input(written):
    return case().replace('"Where is order 7?"', written)


def quoting(name, pointer=""):
    return {"quotes": [{"$step": name, "pointer": pointer}]}


def invariant(**fields):
    return case(mode="episode", episode=EPISODE | {"invariants": [fields]})


@pytest.fixture(scope="module")
def topology(tmp_path_factory):
    shop = Project(write_files(tmp_path_factory.mktemp("shop"), SHOP))
    return topology_of(shop, survey_project(shop), None)


def checked(project, **selection):
    survey = survey_project(project)
    return preflight(project, survey, survey.main_flows[0], Selection(**selection), 3)


WRONG = [
    ("parse not_json", "", ",}", with_input("{1,}")),
    ("parse duplicate_key", "/id", '"id": "b"', with_input('"x",\n"id": "b"')),
    ("parse bad_number", "/input/a~1b/1", "NaN", with_input('{"a/b": [{},\nNaN]}')),
    ("parse bad_number", "/input", "1e999", with_input("1e999")),
    ("parse bad_number", "/input", "999", with_input("9" * 5000)),
    ("parse bad_character", "/input", "ud800", with_input('"\\ud800"')),
    ("parse too_deep", "/input" + "/0" * 63, "[[", with_input("[" * 5000 + "]" * 5000)),
    ("schema wrong_type", "", "[]", "[]"),
    ("schema newer_version", "/version", "version", case(version=2, novel=1)),
    ("schema unknown_field", "/expcted", "expcted", case(expcted={})),
    ("schema bad_value", "/id", "a b", case("a b")),
    ("schema barred_field", "/expected/tools/0/output", "output", steps(FIND | {"output": SEEN})),
    (
        "schema barred_field",
        "/episode/invariants/0/value",
        '"value"',
        invariant(**{"is": "absent"}, value=None),
    ),
    ("schema missing_field", "/expected/tools/0", "      {", steps(FIND, mode="replay")),
    (
        "schema missing_field",
        "/provenance",
        "provenance",
        case(provenance={"source": "trace", "reference": "t"}),
    ),
    ("format not_canonical", "", '"mode" :', case(graph="lost").replace('"mode":', '"mode" :')),
    (
        "relations unresolved_pointer",
        "/episode/invariants/0/pointer",
        "oders",
        invariant(**{"is": "unchanged"}, pointer="/oders"),
    ),
    ("relations duplicate_step", "/expected/tools/1/id", '"one"', steps(FIND, FIND)),
    (
        "relations step_not_completed",
        "/expected/tools/0/parameters/n/0/$step",
        "$step",
        steps(FIND | {"parameters": {"n": [{"$step": "one"}]}}),
    ),
    (
        "relations bad_value",
        "/expected/tools/1/parameters/n/pointer",
        "pointer",
        steps(FIND, {"tool": "find_order", "parameters": {"n": {"$step": "one", "pointer": "x"}}}),
    ),
    (
        "relations unknown_step",
        "/expected/answer/quotes/0/$step",
        "$step",
        steps(FIND, answer=quoting("two")),
    ),
    (
        "relations unresolved_pointer",
        "/expected/answer/quotes/0/pointer",
        "pointer",
        steps(FIND | {"output": SEEN}, mode="replay", answer=quoting("one", "/items/1")),
    ),
    ("relations bad_regex", "/expected/answer/matches", "matches", steps(answer={"matches": "("})),
    (
        "relations bad_date",
        "/context/time",
        "time",
        case(context={"locale": "en", "time": "2026-02-30T00:00:00Z"}),
    ),
    (
        "relations wrong_type",
        "/episode/invariants/0/value",
        '"value"',
        invariant(**{"is": "at_most"}, value="3"),
    ),
    ("topology wrong_folder", "/context/locale", "ko", case(locale="ko")),
    ("topology unknown_graph", "/graph", "lost", case(graph="lost")),
    ("topology unknown_action", "/expected/actions/1", "agnet", steps(actions=["tools", "agnet"])),
    ("topology unknown_tool", "/expected/tools/0/tool", "find_ordr", steps({"tool": "find_ordr"})),
]


@pytest.mark.parametrize(("kind", "pointer", "on_line", "text"), WRONG, ids=[w[0] for w in WRONG])
def test_the_first_stage_that_fails_gives_its_place(topology, kind, pointer, on_line, text):
    found = check_text("cases/en/a.json", text, topology)
    (issue,) = found.issues
    assert (found.case, f"{issue.stage} {issue.code}", issue.pointer) == (None, kind, pointer)
    assert on_line in text.split("\n")[issue.line - 1]


def test_a_reason_is_in_plain_words(topology):
    issues = check_text("cases/en/a.json", case(mode="Live", tags=[3], inptu=1), topology).issues
    assert [issue.reason for issue in issues] == [
        '"mode" must be one of "live", "replay", "episode", not "Live".',
        'Item 1 of "tags" must be text, not 3.',
        'This has no field "inptu". Did you mean "input"?',
    ]


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        ("", "", {"actions": ["agent/of_a_graph_that_it_calls"]}),
        ("[find]", "[find, *load_tools()]", {"tools": [{"tool": "loaded"}]}),
        ("def agent", "from lib import by_hand\ndef agent", {"tools": [{"tool": "by_hand"}]}),
        (
            "graph =",
            "for n in names():\n    builder.add_node(n, agent)\ngraph =",
            {"actions": ["x"]},
        ),
        ("graph =", "graph = =", {"actions": ["x"]}),
    ],
)
def test_what_is_unknown_about_the_flow_is_no_issue(make_project, old, new, path):
    source = {"app/graph.py": SHOP["app/graph.py"].replace(old, new)}
    project = make_project(source | {"cases/en/a.json": case(expected=path)})
    assert [each.issues for each in validate_cases(project, survey_project(project))] == [()]


def test_ids_clash_within_a_locale_whatever_their_case_or_form(make_project):
    ids = {
        "en/1": "Ab",
        "en/sub/2": "aB",
        "ko/3": "Ab",
        "ko/4": "환불",
        "ko/5": "\u1112\u116a\u11ab불",
    }
    files = {f"cases/{name}.json": case(id, name[:2]) for name, id in ids.items()}
    found = checked(make_project(SHOP | files))
    assert [each.key for each in found.cases] == ["ko/Ab"]
    assert [(each.stage, each.line) for each in found.issues] == [("ids", 3)] * 4


def test_a_windows_checkout_is_the_same_case_and_nothing_unreadable_is_overlooked(
    make_project, root
):
    project = make_project(SHOP | {"cases/en/a.json": case(), "cases/loose.json": case("b")})
    (before,) = checked(project).cases
    (root / "cases/en/a.json").write_bytes(case().replace("\n", "\r\n").encode("utf-8-sig"))
    (root / "cases/en/old.json").write_bytes('"환불"'.encode("cp949"))
    (root / "cases/en/large.json").write_bytes(b" " * (2**21 + 1))
    (root / "cases/ko").symlink_to("en")
    found = checked(project)
    assert found.cases == (before,)
    codes = [each.code for each in found.issues]
    assert codes == ["too_large", "bad_encoding", "unreadable", "wrong_folder"]


@pytest.fixture
def mixed(make_project):
    manifest = {"graphs": dict.fromkeys(["shop", "twin"], "app/graph.py:graph")}
    cases = {
        "en/call": steps(FIND),
        "en/talk": case("talk", mode="episode", episode=EPISODE, tags=["slow"]),
        "en/other": case("other", graph="twin"),
        "en/broken": "{",
        "ko/both": case(
            context={"locale": "ko", "device": "mobile"},
            expected={"actions": ["agent"]},
            alternatives=[{"tools": [FIND], "answer": {"contains": ["7"]}}],
        ),
    }
    return make_project(
        SHOP
        | {f"cases/{name}.json": text for name, text in cases.items()}
        | {"langgraph.json": json.dumps(manifest)}
        | {"pyproject.toml": "[tool.studio]\nmin_valid_share = 0.8\n"}
    )


def test_preflight_counts_every_population(mixed):
    found = checked(mixed)
    counts = {"discovered": 5, "valid": 4, "invalid": 1, "excluded": 1, "selected": 3}
    assert found.population == Population(**counts, repetitions=3, single_step=1, multi_step=2)
    assert found.stop is None
    for selection, keys in [
        ({"locales": ("EN",)}, ["en/a", "en/talk"]),
        ({"devices": ("mobile",)}, ["ko/a"]),
        ({"tags": ("slow", "else")}, ["en/talk"]),
        ({"ids": ("ko/a", "talk")}, ["en/talk", "ko/a"]),
    ]:
        assert [each.key for each in checked(mixed, **selection).cases] == keys


def test_preflight_stops_on_each_of_its_conditions(mixed, root, monkeypatch, tmp_path):
    assert checked(mixed, locales=("en", "fr")).stop.code == "missing_dataset"
    assert checked(mixed, tags=("none",)).stop.code == "nothing_selected"
    assert '"talk"?' in checked(mixed, ids=("a", "tallk")).stop.message
    (root / "pyproject.toml").unlink()
    assert checked(mixed).stop.code == "too_few_valid"
    (root / "cases").rename(root / "elsewhere")
    assert checked(mixed).stop.code == "missing_dataset"
    (tmp_path / "schema.json").write_text('{"type": 3}')
    monkeypatch.setattr(schema, "SCHEMA_FILE", tmp_path / "schema.json")
    schema.case_schema.cache_clear()
    assert checked(mixed).stop.code == "bad_schema"


def test_check_fails_on_an_invalid_case_that_a_run_would_leave_out(mixed, root):
    report = run_studio("cases", "check", "--project", root, "--json", status=1)
    assert (report["selected"], report["stop"]) == (4, None)
    assert [(it["file"], it["stage"]) for it in report["issues"]] == [
        ("cases/en/broken.json", "parse")
    ]
    assert not (root / ".studio").exists()
    assert run_studio("cases", "schema", "--json")["$id"] == "urn:flow-eval-studio:case:1"


def test_format_shows_its_diff_and_keeps_the_order_of_a_users_data(make_project, root):
    tidy = case(input={"z": "환불", "a": 1})
    untidy = json.dumps(dict(reversed(json.loads(tidy).items())))
    make_project(SHOP | {"cases/en/a.json": untidy, "cases/en/b.json": "[ ]"})
    shown = run_studio("cases", "format", "--check", "--project", root, "--json", status=1)
    assert '+    "z": "환불",\n+    "a": 1\n' in shown["diff"]
    assert (root / "cases/en/a.json").read_text() == untidy
    assert "Left 1 file" in run_studio("cases", "format", "--project", root, status=1)
    assert (root / "cases/en/a.json").read_text() == tidy
    assert (root / "cases/en/b.json").read_text() == "[ ]"
