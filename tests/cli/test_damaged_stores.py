"""Every command, in a project where one of the two stores can't be used."""

import json
import re
import shutil

import pytest
import typer

from studio.cli.app import app
from tests.experiments.datasets import case, document
from tests.support.commands import run_studio
from tests.support.damage import DAMAGES
from tests.support.effort import effort
from tests.support.projects import PLAIN, contents, write_files

OF_RECORDS = """\
wire answer ready, run --input Hi, hillclimb, history list, history show 1, history restore 1,
cases format, cases import rows.csv, cases save a, eval run, eval resume a, eval list, eval show a,
eval delete a, eval compare a b, eval gate a, eval export a, eval calibrate, scores, scores export,
scores import traces.jsonl, scores imports, scores remove 1, verification summary,
verification export, verification revisions, verification rate a better, verification unrate a,
labels policies, labels sample short, labels run a, labels list, labels set 0123456789abcdef right,
labels remove 0123456789abcdef"""
OF_TASKS = "review list, review show abcd, review approve abcd, review reject abcd, db upgrade"
OF_NEITHER = "graph, catalog, check, cases check, cases schema"
TESTED_ELSEWHERE = "new, demo, open"
USERS = {"studio.db": OF_RECORDS, "durable.db": OF_TASKS}


def listed(commands):
    return [each.split() for each in commands.split(",")]


def names_under(group, *path):
    if path and group.invoke_without_command:
        yield path
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        is_group = hasattr(command, "list_commands")
        yield from names_under(command, *path, name) if is_group else [(*path, name)]


def test_each_command_is_listed_here():
    every = listed(f"{OF_RECORDS}, {OF_TASKS}, {OF_NEITHER}, {TESTED_ELSEWHERE}")
    names = list(names_under(typer.main.get_command(app)))
    assert [name for name in names if all(name != tuple(w[: len(name)]) for w in every)] == []


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    settings = {"pyproject.toml": "[tool.studio]\nmin_valid_share = 0.5\n"}
    inputs = {"rows.csv": "input\nHey\n", "traces.jsonl": ""}
    cases = case("tidy") | {"cases/en/untidy.json": json.dumps(document("untidy"))}
    root = write_files(tmp_path_factory.mktemp("sound"), PLAIN | settings | inputs | cases)
    run_studio("wire", "answer", "short", "--project", root)
    run_studio("db", "upgrade", "--project", root)
    return root


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", USERS)
def test_each_command_that_needs_the_store_says_what_is_wrong_and_changes_nothing(
    sound, root, monkeypatch, name, damage
):
    monkeypatch.chdir(shutil.copytree(sound, root, dirs_exist_ok=True))
    damage(store := root / ".studio" / name)
    before = store.read_bytes(), contents(root)
    # Each command meets one kind of damage, or every kind.
    share = effort(slice(list(DAMAGES).index(damage), None, len(DAMAGES)), slice(None))
    for command in listed(USERS[name])[share] or listed(USERS[name])[:1]:
        said = run_studio(*command, status=1)
        assert re.search(rf"{name}.*({DAMAGES[damage]}).*\[store_error]", said), command
    for command in listed(OF_NEITHER)[share]:
        assert name not in run_studio(*command, status=int(command == ["cases", "check"]))
    assert (store.read_bytes(), contents(root)) == before
    store.rename(root / "aside.db")
    run_studio(*listed(USERS[name])[0])
