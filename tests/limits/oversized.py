"""Inputs past each limit of size or nesting, with the words that must refuse them."""

import asyncio
import gzip
import io
import json
import os
import struct
import threading
import zipfile
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import openpyxl
import pytest

from studio.cli.records.review_edits import read_text
from studio.runtime import create_server, validate_verification_request
from studio.runtime.config import LLMConfig, resolve_env_override
from studio.runtime.evaluation import RubricEvaluator, evaluate
from studio.runtime.evaluation.errors import EvaluationError
from studio.runtime.models import ModelError, RegistryError
from studio.runtime.models.chat import complete
from studio.runtime.models.file_registry import FileRegistry
from studio.runtime.orchestrator.checks import OrchestratorConfigError
from studio.runtime.orchestrator.config import load_config
from studio.runtime.serving import AgentClient, AgentProtocolError, agent_card
from studio.runtime.testing import ScriptedJudge
from studio.runtime.verification import verification_request
from studio.workspace.errors import InvalidInput
from tests.experiments.climbs import flat, lines
from tests.runtime.serving.calling import Caller
from tests.support.commands import run_studio
from tests.support.effort import effort
from tests.support.orchestrators import orchestrator
from tests.support.projects import GRAPH, PLAIN, write_files
from tests.support.traces import evaluation

MIB = 2**20
HUGE = 2048 * MIB
FULL = effort(10, 49) * MIB
"""Nearly all that an import may have, when the tests are thorough."""


class Input(NamedTuple):
    name: str
    words: str
    refusal: Callable[[], str]
    """Makes the input in the working folder, gives it, and returns what was said."""
    seconds: int = 10


def given(path, content, read, files=PLAIN):
    """`content` makes the file's text, or is the size of a file that takes no room on disk."""

    def refusal():
        write_files(Path(), files | {path: b""})
        if isinstance(content, int):
            os.truncate(path, content)
        else:
            made = content()
            Path(path).write_bytes(made if isinstance(made, bytes) else made.encode())
            del made
        return read()

    return refusal


def studio(*arguments, stdin=None):
    return lambda: run_studio(*arguments, status=1, stdin=stdin and stdin())


def raising(kind, call, *arguments):
    def refusal():
        with pytest.raises(kind) as caught:
            asyncio.run(made) if asyncio.iscoroutine(made := call(*arguments)) else made
        return str(caught.value)

    return refusal


def nested(levels, before="", after=""):
    return lambda: f"{before}{'[' * levels}{']' * levels}{after}"


def python(name, words, text):
    return Input(f"graph file: {name}", words, given("app/graph.py", text, studio("check")))


def edited(name, argument):
    def text():
        return GRAPH.replace('"answer", answer', f'"answer", lambda state: {argument()}')

    refusal = given("app/graph.py", text, studio("wire", "answer", "short"))
    return Input(f"edited call: {name}", "2,500 expressions", refusal)


def toml(path, limit, read, files=PLAIN):
    contents = [
        ("size", limit, HUGE),
        ("lists", "64 levels", nested(64, "a = ")),
        ("endless lists", "64 levels", nested(400_000, "a = ")),
        ("dotted key", "64 levels", lambda: "a." * 400_000 + "a = 1"),
        ("dotted header", "64 levels", lambda: "[" + '"a" . ' * 150_000 + "a]"),
        ("dotted inline key", "64 levels", lambda: "a = { b = 1, " + "'a'." * 200_000 + "a = 1 }"),
    ]
    return [Input(f"{path}: {n}", words, given(path, it, read, files)) for n, words, it in contents]


def dotenv(reader, read):
    doubling = "A=12345678\n" + "A=${A}${A:-x}\n" * 40
    return [
        Input(f".env {reader}: size", "1 MiB", given(".env", HUGE, read)),
        Input(f".env {reader}: expansion", "1 MiB", given(".env", lambda: doubling, read)),
    ]


def imported(name, words, content):
    path = f"rows.{name.partition(':')[0]}"
    return Input(f"import {name}", words, given(path, content, studio("cases", "import", path)))


def workbook(rows=b"", more=b"", times=1, method=zipfile.ZIP_DEFLATED, stated=None):
    """With a header, `rows` that many times, and `more` below them. `stated` is a false size."""
    openpyxl.Workbook().save(empty := io.BytesIO())
    sheet = "xl/worksheets/sheet1.xml"
    with (
        zipfile.ZipFile(empty) as old,
        zipfile.ZipFile(made := io.BytesIO(), "w", method, compresslevel=1) as new,
    ):
        for name in set(old.namelist()) - {sheet}:
            new.writestr(name, old.read(name))
        with new.open(sheet, "w") as part:
            part.write(b'<worksheet xmlns="%s">' % openpyxl.xml.constants.SHEET_MAIN_NS.encode())
            part.write(b'<sheetData><row><c t="inlineStr"><is><t>input</t></is></c></row>')
            for _ in range(times):
                part.write(rows)
            part.write(b"</sheetData>%s</worksheet>" % more)
    content = bytearray(made.getvalue())
    if stated:
        struct.pack_into("<I", content, content.rindex(b"PK\x01\x02") + 24, stated)
    return bytes(content)


def trace(name, words, content, seconds=10):
    read = studio("scores", "import", "t.jsonl")
    return Input(f"trace file: {name}", words, given("t.jsonl", content, read), seconds)


def events(name, words, content, seconds=10):
    read = studio("hillclimb", "--input", "e.json")
    return Input(f"event file: {name}", words, given("e.json", content, read), seconds)


def baseline(name, words, content):
    read = studio("eval", "compare", "b.json", "b.json")
    return Input(f"baseline: {name}", words, given("b.json", content, read))


def typed(name, words, text):
    read = studio("run", "--input", "-", stdin=text)
    return Input(f"run input: {name}", words, given("empty", 0, read))


def judged(output, reply=1.0):
    async def refusal():
        with ScriptedJudge(reply) as judge:
            check = RubricEvaluator(name="kind", rubric={"a": "Kind."}, judge_llm=judge.config())
            await evaluate(output(), using=[check])

    return raising(EvaluationError, refusal)


def answering(call, status=200, chunk=b" " * MIB, **headers):
    """`call` is given the address of a server of this test's, whose reply has no end."""

    class Endless(BaseHTTPRequestHandler):
        def do_POST(self):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            body = chunk() if callable(chunk) else chunk
            with suppress(OSError):
                while True:
                    self.wfile.write(body)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    def refusal():
        with ThreadingHTTPServer(("127.0.0.1", 0), Endless) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            url = f"http://127.0.0.1:{server.server_port}"
            try:
                return raising((ModelError, AgentProtocolError), call, url)()
            finally:
                server.shutdown()

    return refusal


def asking(url):
    return complete(LLMConfig(model="m", base_url=url), [{"role": "user", "content": "Hi."}])


def served(content):
    async def refusal():
        app = await create_server(card=agent_card("helper"), agent=lambda request: "Hi.")
        reply = await Caller(app).request(content=content())
        return reply.json()["error"]["message"]

    return lambda: asyncio.run(refusal())


async def endless():
    while True:
        yield b" " * MIB


def deep_output():
    return {"output_text": "Hi.", "output_data": [{"a": json.loads(nested(65)())}]}


def long_request():
    request = verification_request(policy_id="p", agentic_program="w", request="?", candidate="!")
    request["candidate"]["data"] = [{"a": ["a" * 1000] * 20}] * 12
    return request


def repeated(steps, start, step):
    return lambda: f"{GRAPH}{start}\n" + "".join(step.format(i, i + 1) for i in range(steps))


CASE, MANIFEST = "cases/en/a.json", "langgraph.json"
ROW = b"<row><c><v>1</v></c></row>"
WHOLE_SHEET = b'ref="A1:XFD1048576"'
INPUTS = [
    python("size", "2 MiB", HUGE),
    python("brackets", "too many nested", nested(900_000, "x = ")),
    python("operators", "too deeply", lambda: "x = " + "-" * 900_000 + "1"),
    python("attributes", "too deeply", lambda: GRAPH + "x = a" + ".b" * 900),
    python("blocks", "too many levels", lambda: "".join(f"{' ' * i}if x:\n" for i in range(999))),
    python(
        "nodes",
        "10,000 nodes",
        repeated(10_001, "b = StateGraph(dict)", "b.add_node('n{0}', answer)\n"),
    ),
    python(
        "subgraphs",
        "16 levels",
        repeated(17, "g0 = graph", "g{1} = StateGraph(dict).add_node('a', g{0}).compile()\n"),
    ),
    edited("operators", lambda: "x or " * 20_000 + "x"),
    edited("items", lambda: "[" + "1," * 20_000 + "]"),
    Input("policy file: size", "2 MiB", given("app/evaluation.py", HUGE, studio("check"))),
    *toml("pyproject.toml", "2 MiB", studio("check")),
    *toml("registry.toml", "1 MiB", raising(RegistryError, lambda: FileRegistry().model("a"))),
    *toml("orchestrator.toml", "1 MiB", raising(OrchestratorConfigError, load_config, None)),
    Input(
        "orchestrator.toml in the editor: size",
        "1 MiB",
        given("orchestrator.toml", lambda: "#" * (MIB + 1), studio("check"), orchestrator()),
    ),
    Input(
        "orchestrator.toml in the editor: lists",
        "64 levels",
        given("orchestrator.toml", nested(300, "agents.a = "), studio("check"), orchestrator()),
    ),
    Input(
        "registry prompt: a file with no end",
        "1 MiB",
        given(
            "registry.toml",
            lambda: 'prompts.a.file = "/dev/zero"',
            raising(RegistryError, lambda: FileRegistry().prompt("a")),
        ),
    ),
    Input("langgraph.json: size", "2 MiB", given(MANIFEST, HUGE, studio("check"))),
    *(
        Input(
            f"langgraph.json: {levels} lists",
            "64 levels",
            given(MANIFEST, nested(levels, '{"env": ', "}"), studio("check")),
        )
        for levels in (64, 900_000)
    ),
    Input(
        "langgraph.json: graphs",
        "1,000 graphs",
        given(
            MANIFEST,
            lambda: str(
                {"graphs": dict.fromkeys(map(str, range(50_000)), "app/graph.py:graph")}
            ).replace("'", '"'),
            studio("check"),
        ),
    ),
    *dotenv("for a run", studio("run", "--input", "Hi")),
    *dotenv(
        "in an app", raising(ValueError, lambda: resolve_env_override("A", 0, source_file="a"))
    ),
    Input("case: size", "2 MiB", given(CASE, HUGE, studio("cases", "check"))),
    Input("case: lists", "more than 64 deep", given(CASE, nested(65), studio("cases", "check"))),
    Input(
        "case: endless lists",
        "more than 64 deep",
        given(CASE, nested(MIB), studio("cases", "check")),
    ),
    imported("csv: size", "50 MiB", HUGE),
    imported("csv: rows", "20,000 rows", lambda: "input\n" + "a\n" * effort(20_001, 9_000_000)),
    imported("csv: empty rows", "10,000,000 cells", lambda: "input\n" + "\n" * FULL),
    imported("csv: columns", "16,384 columns", lambda: "input" + ",a" * 2_000_000),
    imported("csv: a cell", "131,072 characters", lambda: "input\n" + "a" * 10 * MIB),
    imported("jsonl: rows", "20,000 rows", lambda: "{}\n" * 1_900_000),
    imported("jsonl: lists", "more than 64 deep", nested(900_000, '{"input": ', "}")),
    imported("json: rows", "20,000 rows", lambda: "[" + '{"input": "a"},' * 20_000 + "{}]"),
    imported("json: values", "2,000,000 values", lambda: "[" + "{}," * (FULL // 3) + "{}]"),
    imported("xlsx: unpacked size", "100 MiB", lambda: workbook(b" " * MIB, times=101)),
    imported("xlsx: a false size", "damaged", lambda: workbook(b" " * MIB, times=101, stated=999)),
    imported("xlsx: bzip2", "damaged", lambda: workbook(ROW, method=zipfile.ZIP_BZIP2)),
    imported(
        "xlsx: a far column",
        "10,000,000 cells",
        lambda: workbook(
            b"".join(b'<row><c r="XFD%d"><v>1</v></c></row>' % n for n in range(2, 1000))
        ),
    ),
    imported(
        "xlsx: a merged range",
        "2,000,000",
        lambda: workbook(more=b"<mergeCells><mergeCell %s/></mergeCells>" % WHOLE_SHEET),
    ),
    imported(
        "xlsx: a linked range",
        "2,000,000",
        lambda: workbook(more=b"<hyperlinks><hyperlink %s/></hyperlinks>" % WHOLE_SHEET),
    ),
    trace("a line", "1 MiB", HUGE),
    trace("lists", "32 levels", nested(32, '{"trace_format": 1, "a": ', "}\n")),
    trace("endless lists", "32 levels", nested(400_000, '{"trace_format": 1, "a": ', "}\n")),
    events("a document", "67,108,864 characters", lambda: "[" + " " * 64 * MIB),
    events("lists", "64 levels", nested(65, after="\n")),
    events("endless lists", "64 levels", nested(MIB, after="\n")),
    events("lists over lines", "64 levels", nested(64, "[\n", "\n]")),
    baseline("size", "256 MiB", HUGE),
    baseline("endless lists", "64 levels", nested(MIB)),
    Input(
        "hill-climb prompt: size",
        "1 MiB",
        given(
            "p.md",
            HUGE,
            studio("hillclimb", "--input", "e.json", "--current-prompt", "p.md"),
            {"e.json": lines(flat(1))},
        ),
    ),
    typed("size", "1 MiB", lambda: "a" * 9 * MIB),
    typed("size, cut inside a character", "1 MiB", lambda: "가" * MIB),
    typed("lists", "64 levels", nested(64, '{"a": ', "}")),
    typed("endless lists", "64 levels", nested(400_000, '{"a": ', "}")),
    Input("judge input: size", "1,000,000 characters", judged(lambda: "a" * 9 * MIB)),
    Input("judge input: lists", "characters, 64 deep", judged(deep_output)),
    Input("judge reply: size", "1 MiB", answering(asking)),
    Input("judge reply: an error's size", "status 400", answering(asking, 400)),
    Input(
        "judge reply: unpacked size",
        "1 MiB",
        answering(asking, chunk=lambda: gzip.compress(b" " * 20 * MIB), content_encoding="gzip"),
    ),
    Input("judge reply: lists", "too deep", judged(lambda: "Hi.", nested(400_000, '{"a":')())),
    Input(
        "agent reply: size",
        "over 67108864 bytes",
        answering(lambda url: AgentClient(url).call("Hi")),
    ),
    Input(
        "verification request: size",
        "over 24,576 bytes",
        raising(ValueError, lambda: validate_verification_request(long_request())),
    ),
    Input(
        "edited answer: size",
        "4 MB",
        given("a.txt", HUGE, raising(InvalidInput, read_text, Path("a.txt"))),
    ),
    Input("served request: size", "may have 10485760 bytes", served(endless)),
    Input("served request: lists", "nested 29 levels", served(nested(30))),
    Input("served request: endless lists", "nested 29 levels", served(nested(4 * MIB))),
]

# Each of these takes a second or more, as it is counted while it is read.
SLOW_INPUTS = [
    python(
        "steps",
        "500,000 steps",
        lambda: repeated(20, "", "def f{0}():\n    f{1}(); f{1}(); f{1}()\n")() + "f0()",
    ),
    imported("xlsx: cells", "2,000,000", lambda: workbook(b"<c/>" * MIB, times=24)),
    imported("csv: empty cells", "10,000,000 cells", lambda: "input" + "," * FULL),
    imported(
        "jsonl: values", "2,000,000 values", lambda: '{"input": [' + "{}," * (FULL // 3) + "1]}"
    ),
    events("a document of lines", "67,108,864 characters", lambda: f"[{' ' * MIB}\n" * 65),
    imported("xlsx: rows", "20,000 rows", lambda: workbook(ROW, times=20_001)),
    trace(
        "scores",
        "1,000,000 scores",
        lambda: f"{evaluation(1, 0.5)}\n".encode() * 1_000_001,
        seconds=600,
    ),
    events(
        "events",
        "250,000 events",
        lambda: b"".join(lines(flat(turn)).encode() for turn in range(250_001)),
        seconds=600,
    ),
    imported(
        "xlsx: a false size, past the memory",
        "damaged",
        lambda: workbook(b" " * MIB, times=1500, stated=999),
    )._replace(seconds=60),
]
INPUTS += effort([], SLOW_INPUTS)
