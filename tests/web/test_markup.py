"""Names and texts stay text, wherever Studio shows them or writes them out."""

import csv
import io
import json
import os
import re
import tty
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import replace
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from studio.cli.app import app as commands
from studio.web.assets import TEMPLATES
from studio.web.display import rendering
from tests.support.browsing import Ask, Document
from tests.support.effort import effort
from tests.support.furnished import NAME, NODE, POLICY, SIGN, TEXT, furnished
from tests.support.projects import write_files

CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
FLOW = ("--graph", NAME)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with furnished(tmp_path_factory.mktemp("markup")) as made:
        yield made


def escapes_in(html):
    """Where a name or a text has become something that a browser or htmx acts on."""
    found = re.findall(f"<{SIGN}|</textarea></script>|\\) 49", html)
    for element in Document(html).elements:
        for name, value in element.attributes.items():
            if name in ("hx-get", "hx-post", "href", "src", "action"):
                is_escape = not re.fullmatch(r"[/#][\w/.?&=%+~:-]*", value)
            elif name == "hx-confirm":
                # htmx would run one that began with `js:`.
                is_escape = value.startswith(NAME[:4])
            else:
                is_escape = SIGN in name or (name.startswith(("hx-", "on")) and SIGN in value)
            found += [f"<{element.tag} {name}={value!r}>"] * is_escape
    return found


@pytest.mark.parametrize(
    "template",
    [
        "<p>{{ text | safe }}</p>",
        "<p title={{ text }}>",
        "<textarea>{{ text | safe }}</textarea>",
        '<p hx-target="#{{ text }}">',
        '<p hx-confirm="{{ text }}">',
        '<a href="/_ui/{{ text }}">',
    ],
)
def test_the_check_sees_each_way_that_a_template_could_let_text_out(template):
    assert escapes_in(rendering._templates.from_string(template).render(text=TEXT))


def in_terminal(*arguments):
    """What a command prints to a terminal, whatever its exit status."""
    screen, device = os.openpty()
    tty.setraw(device)

    def read():
        shown = b""
        with suppress(OSError):  # How Linux says that the other end has closed.
            while chunk := os.read(screen, 65_536):
                shown += chunk
        os.close(screen)
        return shown.decode()

    with ThreadPoolExecutor(1) as reader:
        shown = reader.submit(read)
        terminal = os.fdopen(device, "w", encoding="utf-8")
        with terminal, redirect_stdout(terminal), redirect_stderr(terminal):
            commands(list(map(str, arguments)), standalone_mode=False)
        return shown.result()


def test_exports_and_reports_hold_no_formula_or_markup(home, tmp_path):
    for source in ("playground", "production"):
        reply = home.client.get("/_ui/scores.csv", params={"source": source, "name": NAME})
        rows = list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"), newline="")))
        assert {row["name"] for row in rows} == {f"'{NAME}"}
        assert [cell for row in rows for cell in row.values() if cell.startswith("=")] == []

    junit, report = tmp_path / "junit.xml", tmp_path / "report.md"
    files = ("--junit", junit, "--markdown", report)
    home.studio(
        "eval", "gate", f"{NAME}2", "--baseline", NAME, "--min-pass-rate", 1, *files, status=1
    )
    suites = ElementTree.parse(junit).getroot()
    tags = {"testsuites", "testsuite", "properties", "property", "testcase", "failure"}
    assert {element.tag for element in suites.iter()} - {"system-out"} == tags
    assert suites.find("testsuite").get("name") == f"{NAME}2"

    rendered = Document(MarkdownIt().enable("table").render(report.read_text("utf-8")))
    tags = {
        "h1",
        "h2",
        "h3",
        "p",
        "ul",
        "li",
        "strong",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert {element.tag for element in rendered.elements} <= tags
    assert [element.tag for element in rendered.elements].count("strong") == 1
    assert rendered.text.startswith(f"{NAME}2\n")

    label = r'"(?:[\w ,-]|#\d+;|<br/>)+"'
    shapes = rf"subgraph \w+ \[{label}\]|end|\w+\(?\[{label}\]\)?|\w+ -\.?->(\|{label}\|)? \w+"
    first, *lines = home.studio("graph", *FLOW, "--mermaid").strip().split("\n")
    assert [line for line in lines if not re.fullmatch(shapes, line.strip())] == []
    assert (first, sum(SIGN in line for line in lines)) == ("flowchart TD", 5)


def test_no_command_prints_what_would_steer_a_terminal(home):
    reviews = home.studio("review", "list", "--all", "--json")["reviews"]
    run = next(view["run"] for view in home.views if "run" in view)
    imported = ("--source", "production")
    asked = [
        *((name, *FLOW) for name in ("graph", "catalog", "scores")),
        ("wire", NODE, "echo", "--dry-run", *FLOW),
        ("wire", TEXT, *FLOW),
        ("cases", "check", *FLOW),
        ("cases", "format", "--dry-run"),
        ("eval", "list"),
        ("eval", "show", NAME),
        ("eval", "export", NAME),
        ("eval", "compare", NAME, f"{NAME}2"),
        ("eval", "calibrate"),
        ("scores", *imported),
        ("scores", "imports"),
        ("scores", "export", "--format", "csv"),
        ("verification", "export", *imported),
        ("verification", "summary", *imported),
        ("verification", "revisions", "--rated", *imported),
        ("review", "list", "--all"),
        *(("review", "show", review["id"]) for review in reviews),
        ("labels", "policies"),
        ("labels", "list"),
        ("labels", "run", run),
        ("history", "list"),
        ("history", "show", 1),
    ]
    printed = dict(enumerate(home.printed))
    for command in asked:
        as_json = effort(command[0] in ("graph", "review"), "export" not in command)
        for form in ((), ("--json",)) if as_json else ((),):
            printed[*command, *form] = in_terminal(*command, *form, "--project", home.project.root)
    assert {by: found for by, said in printed.items() if (found := CONTROLS.findall(said))} == {}
    assert [command for command in asked if SIGN not in printed[command]] == []
    nodes = json.loads(printed["graph", *FLOW, "--json"])["graphs"][0]["nodes"]
    assert nodes[0]["id"] == NODE


def test_every_template_shows_names_and_texts_as_text(home, monkeypatch):
    """It is last, as it ends by pressing every button."""
    used, get_template = set(), rendering._templates.get_template

    def noting(name, *arguments):
        used.add(name)
        return get_template(name, *arguments)

    # A file of macros that an earlier test loaded wouldn't ask again for those that it imports.
    rendering._templates.cache.clear()
    monkeypatch.setattr(rendering._templates, "get_template", noting)
    walk = home.walk(alike=effort(1, 10))
    refused = [ask.view for ask, reply in walk.replies if reply.status_code != 200]
    assert refused == [{"flow": NAME, "page": {"kind": TEXT}}]
    replies = [*walk.replies, *_what_typing_leads_to(home, walk)]

    fragments = [(ask, html) for ask, reply in replies for html in _html_in(reply)]
    assert [(ask, found) for ask, html in fragments if (found := escapes_in(html))] == []
    assert [ask for ask, reply in replies if reply.status_code >= 500] == []
    templates = {path.relative_to(TEMPLATES).as_posix() for path in TEMPLATES.rglob("*.html")}
    assert " ".join(sorted(templates - used)) == ""
    assert sum(f"&lt;{SIGN}" in html for _, html in fragments) > len(fragments) / 2

    headers = [header for _, reply in replies for header in reply.headers.multi_items()]
    assert [name for name, value in headers if SIGN in name or CONTROLS.search(value)] == []
    saved_as = {unquote(value) for name, value in headers if name == "content-disposition"}
    for name in saved_as:
        assert re.fullmatch(r"attachment; filename\*=UTF-8''\w[\w-]*\.\w+", name)
    assert {name.rpartition(".")[2] for name in saved_as} == {"csv", "json", "jsonl", "md"}


def _html_in(reply):
    kind = reply.headers.get("content-type", "")
    if kind.startswith("text/html"):
        yield reply.text
    elif reply.url.path == "/_ui/code/review":
        yield from (row["html"] for row in reply.json()["lenses"]["rows"])


def _what_typing_leads_to(home, walk):
    def sent(ask):
        return ask, ask.send(home.client)

    graph = home.client.get("/api/files/app/graph.py").text
    for path, text in (("app/graph.py", graph), ("app/evaluation.py", POLICY)):
        yield sent(Ask("POST", "/_ui/code/review", json={"path": path, "text": text}))
    saving = next(ask for ask in walk.posts if ask.url.endswith("/case"))
    yield sent(replace(saving, form=saving.form | {"id": "one", "reviewed_by": NAME}))
    for ask in walk.one_post_of_each_route():
        if not ask.url.endswith(("/repeat", "/delete")):
            typed = {name: value or TEXT for name, value in (ask.form or {}).items()}
            yield sent(replace(ask, form=typed))
    broken = {"flow": NODE, "file": "app/graph.py"}
    write_files(home.project.root, {"app/graph.py": f"{NODE!r} = ("})
    write_files(home.project.root, {"langgraph.json": json.dumps({"graphs": {NODE: f"{NODE}:x"}})})
    (home.project.root / "main.py").unlink()
    home.post("/_ui/reload")
    for region in ("canvas", "problems", "sidebar", "inspector"):
        yield sent(Ask("GET", f"/_ui/{region}", broken))
