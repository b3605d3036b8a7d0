import datetime
import io
import json
import unicodedata
import zipfile
from pathlib import Path

import openpyxl
import pytest

from studio.experiments.cases.importing.documents import Defaults
from studio.experiments.cases.importing.importer import Source, apply_import, plan_import
from studio.experiments.cases.importing.rows import Columns
from studio.workspace.errors import FileAccessFailed, Refused
from studio.workspace.project import Project
from studio.workspace.survey import survey_project
from tests.support.commands import run_studio

CLEAN = 'id,input,expected\n1,"환불, 언제요?",사흘\n2,Where is it?,shipped\n'
READ = {"1": ("환불, 언제요?", ["사흘"]), "2": ("Where is it?", ["shipped"])}
TABS = "id\tinput\texpected\r\n1\t환불, 언제요?\t사흘\r\n2\tWhere is it?\tshipped\r\n"
OBJECTS = [{"ID": int(k), "input": given, "expected": e[0]} for k, (given, e) in READ.items()]


def workbook(change=lambda sheet: None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(sheet)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.fixture
def plan(root, tmp_path):
    def plan(content, name="rows.csv", overwrite=False, **source):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        read = Source(path=tmp_path / name, **{"columns": Columns()} | source)
        return plan_import(project, survey_project(project), read, Defaults(), overwrite=overwrite)

    with Project(root) as project:
        plan.project = project
        yield plan


def read(planned):
    cases = (json.loads(each.edit.text) for each in planned.cases)
    answers = ((it, it.get("expected", {}).get("answer", {})) for it in cases)
    return {it["id"]: (it["input"], answer.get("contains")) for it, answer in answers}


def on_disk(root):
    files = (path for path in (root / "cases").rglob("*") if path.is_file())
    return {path.name: path.read_text() for path in files}


SAVED = {
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "cp949.csv": CLEAN.replace("\n", "\r\n").encode("cp949"),
    "unicode.txt": TABS.encode("utf-16"),
    "semicolons.csv": TABS.replace("\t", ";"),
    "stated.csv": "sep=^\n" + TABS.replace("\t", "^"),
    "titled.csv": "Input\nQ1, Q2; all\n\n" + CLEAN.replace("id,input", " ID , Input") + ",,\n\n",
    "mac.csv": unicodedata.normalize("NFD", CLEAN).replace("\n", "\r").replace(" is", "\xa0is"),
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, OBJECTS)),
    "list.json": json.dumps(OBJECTS, indent=2),
    "book.xlsx": workbook(Q=[["Cases"], [], [*OBJECTS[0]], *([*it.values()] for it in OBJECTS)]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_imports_like_a_clean_one(plan, name):
    assert read(plan(SAVED[name], name)) == READ


KOREAN = "id,input,expected\n1,환불은 언제 되나요?,영업일 기준 사흘\n2,Where?,배송 중입니다\n"


@pytest.mark.parametrize(
    "text", ["hello 환불", "똠방각하 ㅋㅋㅋ", "long " * 2000 + "반품"], ids=len
)
def test_a_little_korean_is_enough(plan, text):
    assert read(plan(f"id,input\r\n1,{text}".encode("cp949"))) == {"1": (text, None)}


def test_western_text_that_passes_for_korean_is_pointed_out(plan):
    assert "read as Korean CP949" in plan("id,input\n1,°C ±½\n".encode("cp1252")).notes[0]


def test_korean_excels_csv_needs_no_option(plan):
    assert read(plan(KOREAN.encode("cp949"))) == {
        "1": ("환불은 언제 되나요?", ["영업일 기준 사흘"]),
        "2": ("Where?", ["배송 중입니다"]),
    }


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("I don’t know", "cp1252"),
        ("Où est ma commande ?", "cp1252"),
        ("Где мой заказ?", "cp1251"),
        # These are valid CP949 too.
        ("Compte créé", "cp1252"),
        ("Größe", "cp1252"),
        ("Привет", "cp1251"),
        ("我的订单", "gbk"),
        ("注文はどこ", "cp932"),
        # One syllable can't be told from them.
        ("네", "cp949"),
    ],
)
def test_an_encoding_in_doubt_must_be_named(plan, text, encoding):
    content = f"id,input\n1,{text}\n"
    with pytest.raises(Refused, match="--encoding"):
        plan(content.encode(encoding))
    assert read(plan(content.encode(encoding), encoding=encoding)) == {"1": (text, None)}
    assert read(plan(content)) == {"1": (text, None)}


def test_an_encoding_or_a_locale_that_nobody_stated_is_pointed_out(plan):
    assert plan(KOREAN.encode("cp949")).notes == [
        'It was read as Korean CP949, as in "환불은 언제 되나요?,영업일 기준 사". '
        "If that is wrong, name its --encoding.",
        "The locale is en for 1 row in Korean. To have ko, pass --locale ko, "
        "or add a locale column.",
    ]
    assert (
        plan("input,expected,locale\n{이름} 님,네,ko\n".encode("cp949"), encoding="cp949").notes
        == []
    )


def test_a_workbooks_cells_are_read_as_they_are_shown(plan):
    cells = [
        (0.1 + 0.2, "General", "0.3"),
        (7, "000", "007"),
        (0.155, "0.0%", "15.5%"),
        (50000, '#,##0"원"', "50,000원"),
        (1200.5, "[$$-409]#,##0.00_);[Red](#,##0.00)", "$1,200.50"),
        (datetime.date(2026, 3, 1), "mm-dd-yy", "2026-03-01"),
        (datetime.time(9, 30), "h:mm", "09:30"),
        (True, "General", "TRUE"),
        (None, "General", "TRUE"),
    ]

    def formatted(sheet):
        for row, (_, number_format, _) in enumerate(cells, 2):
            sheet.cell(row, 2).number_format = number_format
        sheet.merge_cells("B9:B10")

    rows = [["input", "expected"], *([n, cell[0]] for n, cell in enumerate(cells))]
    found = read(plan(workbook(formatted, Q=rows), "a.xlsx"))
    assert [expected for _, expected in found.values()] == [[cell[2]] for cell in cells]


@pytest.mark.parametrize(
    "part",
    [
        b"\x89PNG\r\n",
        b'<!DOCTYPE svg [<!ENTITY ns "x">]><svg>&ns;</svg>',
        '<?xml version="1.0" encoding="euc-kr"?><메모/>'.encode("euc-kr"),
        b'<notes><comment ref="see above"/></notes>',
    ],
    ids=["picture", "entity", "encoding", "no range"],
)
def test_a_part_of_a_workbook_that_holds_no_cells_is_passed_over(plan, part):
    with zipfile.ZipFile(saved := io.BytesIO(SAVED["book.xlsx"]), "a") as archive:
        archive.writestr("xl/media/extra", part)
    assert read(plan(saved.getvalue(), "book.xlsx")) == READ


BAD = {
    "row 3: It has no input": "id,input\n1,a\n2,\n",
    "row 2: It has more cells": "input,expected\nWell, then?,b\n",
    "Row 3 can't be read": 'input\na\n"b\nc\n',
    'row 3: It differs from row 2, which has the id "A-1"': "id,input\na 1,x\nA/1,y\n",
    'row 2: "locale" must be a language tag': "input,locale\na,../en\n",
    "row 2: The id .* has no letter": "id,input\n???,a\n",
    'no column "input". It has: "질문", "답"': "질문;답\na;b\n",
    "row 2: Its input looks like an object. Not valid JSON": "input\n{“q”: 1}\n",
    "Two columns": "input,Input\na,b\n",
    "no rows": "input\n",
    "line 2: Not valid JSON": '{"input": "a"}\n{"input"\n',
    "row 2: The cell A2 is a formula": workbook(Q=[["input"], ["=1+1"]]),
    "row 2: The cell A2 holds the error #N/A": workbook(Q=[["input"], ["#N/A"]]),
    "--sheet": workbook(A=[["input"], ["a"]], B=[["input"], ["b"]]),
    "damaged": workbook(A=[["input"]])[:200],
}


@pytest.mark.parametrize("message", BAD)
def test_what_is_wrong_is_named(plan, message):
    with pytest.raises(Refused, match=message):
        plan(BAD[message], "rows.txt" if "line 2" in message else "rows.csv")


def test_ids_are_made_valid_or_derived_whatever_the_rows_order(plan):
    planned = plan("id,input\nQ 1/a,x\n,Is it free?\n,Is it free!\nnul,y\n,Is it free?\n")
    names = [Path(each.edit.path).stem for each in planned.cases]
    assert [names[0], names[1][:-8], names[3]] == ["Q-1-a", "is-it-free-", "nul_"]
    assert list(read(plan("input\nIs it free!\nIs it free?\n"))) == [names[2], names[1]]
    assert planned.notes[:2] == [
        'row 2: The id "Q 1/a" is now "Q-1-a".',
        "row 6: Skipped, as it repeats row 3.",
    ]


def test_importing_again_changes_nothing_and_a_clash_needs_overwrite(root, tmp_path):
    file = tmp_path / "질문.csv"
    flags = [
        "--input-column",
        "질문",
        "--locale",
        "KO",
        "--match",
        "equals",
        "--labelled-by",
        "model",
    ]

    def imported(text, *more, status=0):
        file.write_text("id,질문,expected,locale,tags\n" + text)
        command = ["cases", "import", file, *flags, *more, "--project", root, "--json"]
        return run_studio(*command, status=status)

    assert imported("a,Hi,Yes,,x;y\nb,Mail mina@example.com,No,en_us,\n")["notes"] == [
        "row 3: It may hold personal data: an email address."
    ]
    before = on_disk(root)
    assert json.loads(before["a.json"]) == {
        "version": 1,
        "id": "a",
        "mode": "live",
        "tags": ["x", "y"],
        "context": {"locale": "ko"},
        "input": "Hi",
        "expected": {"answer": {"equals": "Yes"}},
        "provenance": {"source": "import", "reference": "질문.csv, row 2", "labelled_by": "model"},
    }
    assert run_studio("cases", "check", "--locale=en-US", "--project", root, "--json")["valid"] == 2
    assert imported("\na,Hi,Yes,,x;y\n")["unchanged"] == 1
    assert "--overwrite" in imported("c,New\na,Hi,No\n", status=1)["error"]["message"]
    assert on_disk(root) == before
    assert imported("a,Hi,No\n", "--overwrite")["replaced"] == 1
    assert '"No"' in on_disk(root)["a.json"]


def test_a_write_that_fails_midway_leaves_nothing_of_the_import(plan, root, monkeypatch):
    apply_import(plan.project, plan("id,input\nold,Before\n"))
    before, rename = on_disk(root), Path.replace

    def full(source, target):
        if target.name == "last.json":
            raise OSError(28, "No space left on device")
        return rename(source, target)

    monkeypatch.setattr(Path, "replace", full)
    planned = plan("id,input,locale\nold,After,en\nnew,b,ko\nlast,c,ko\n", overwrite=True)
    with pytest.raises(FileAccessFailed, match=r"last\.json: No space"):
        apply_import(plan.project, planned)
    assert on_disk(root) == before
    assert not (root / "cases/ko").exists()


def test_a_trace_becomes_a_case_only_after_review(root, tmp_path):
    row = {"id": "t", "input": {"q": 1}, "provenance": {"source": "trace", "reference": "event 9"}}
    (tmp_path / "r.jsonl").write_text(json.dumps(row))
    command = ["cases", "import", tmp_path / "r.jsonl", "--project", root]
    assert "--reviewed-by" in run_studio(*command, status=1)
    assert not (root / "cases").exists()
    run_studio(*command, "--reviewed-by", "Mina")
    assert json.loads(on_disk(root)["t.json"])["provenance"] == row["provenance"] | {
        "reviewed_by": "Mina",
        "note": "Imported from r.jsonl, line 1.",
    }
