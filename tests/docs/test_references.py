"""Each reference has all that the code has, and nothing else."""

import os
import re
from dataclasses import fields
from importlib import import_module
from unittest import mock

import pytest

from studio.cli.experiments.hillclimb import _token_variable
from studio.playground.launch import _LANGSMITH_SWITCHES
from studio.runtime import durable, serving
from studio.runtime.config import LLMConfig
from studio.runtime.models import FileRegistry, RegistryError
from studio.runtime.orchestrator import OrchestratorConfigError
from studio.runtime.orchestrator.config import parse_config
from studio.runtime.tracing import otlp
from studio.workspace.settings import Settings, parse_settings
from tests.docs import source, typed
from tests.runtime.test_public_api import PACKAGES
from tests.support.manual import CHECKOUT, PAGES, rows, spans, text_of, unexplained, words

COMMANDS, ERRORS, SETTINGS = "docs/commands.md", "docs/errors.md", "docs/settings.md"


def listed(page, *headings):
    """The names under the last heading. A row that only links must lead to all of its own."""
    names = []
    for row in rows(page, *headings):
        names += spans(row[headings[-1]])
        assert unexplained(page, spans(row[headings[-1]]), row["Meaning"]) == []
    return names


def test_every_command_has_one_row():
    usages = [span for row in rows(COMMANDS, "Command", "Does") for span in spans(row["Command"])]
    names = [re.match(r"[a-z]+( [a-z]+(?![a-z|]))?", usage)[0] for usage in usages]
    assert sorted(names) == sorted(typed.commands())


def test_every_option_is_listed_for_just_the_commands_that_take_it():
    commands = typed.commands()

    def named(cell):
        """`eval …` is all of that group."""
        patterns = [re.escape(span).replace("…", ".*") for span in spans(cell)]
        assert all(any(re.fullmatch(it, name) for name in commands) for it in patterns), patterns
        found = {name for name in commands if any(re.fullmatch(it, name) for it in patterns)}
        return set(commands) - found if words(cell).startswith("All") else found

    documented = [
        (command, span.split()[0])
        for row in rows(COMMANDS, "Option", "On")
        for span in spans(row["Option"])
        for command in named(row["On"])
    ]
    assert sorted(documented) == sorted(
        (name, flag)
        for name, command in commands.items()
        for parameter in command.params
        for flag in (*parameter.opts, *parameter.secondary_opts)
        if flag.startswith("-")
    )


def test_every_error_code_is_listed_once():
    assert sorted(listed(ERRORS, "Code")) == sorted(source.codes())


@pytest.mark.parametrize("heading", ["Code", "Error code", "Error"])
def test_no_other_table_has_a_code_that_does_not_exist(heading):
    named = {span for page in PAGES for row in rows(page, heading) for span in spans(row[heading])}
    assert named
    assert {name for name in named if "*" not in name} - source.codes() == set()


def variables_read(by):
    """Those whose names are put together as the code runs."""
    with mock.patch.object(os, "environ") as environment:
        environment.get.side_effect = lambda name, default=None: default
        by()
    return {call.args[0] for call in environment.get.call_args_list}


def test_every_environment_variable_is_listed_once():
    prefixes = source.model_prefixes()
    assert {spans(row["Prefix"])[0] for row in rows(SETTINGS, "Prefix")} == prefixes
    starters = (CHECKOUT / "studio/starters/layers/common/.env.example.jinja").read_text("utf-8")
    found = {
        *source.variables(),
        *re.findall(r"^(?:# )?([A-Z_]+)=", starters, re.M),
        *variables_read(lambda: LLMConfig.from_env("PREFIX")),
        *variables_read(lambda: [otlp._address(signal, None) for signal in ("traces", "logs")]),
        *map(_token_variable, ("baseline", "candidate")),
        *_LANGSMITH_SWITCHES,
    }
    of_a_model = rf"({'|'.join(prefixes)})(?=_(MODEL|MODEL_ID|BASE_URL|API_KEY)$)"
    found = {re.sub(f"^{of_a_model}", "PREFIX", name) for name in found}
    endings = {"API_KEY", "BASE_URL", "MODEL_ID", "PROMPT_ID", "TRACING_V2"}
    assert sorted(listed(SETTINGS, "Variable")) == sorted(found - endings)


def test_every_setting_of_a_project_is_listed_with_its_default():
    assert listed(SETTINGS, "Setting") == [field.name for field in fields(Settings)]
    stated = [
        f"{words(row['Setting'])} = {default}"
        for row in rows(SETTINGS, "Setting")
        for default in spans(row["Default"])
    ]
    assert parse_settings("\n".join(["[tool.studio]", *stated])) == Settings()


def keys_by_table(heading):
    assert listed(SETTINGS, heading, "Key")
    found = {}
    for row in rows(SETTINGS, heading):
        found.setdefault(words(row[heading]), []).extend(spans(row["Key"]))
    return found


def offered(refusal, after):
    """A reader that refuses a key lists those that it takes."""
    return sorted(re.findall(r"\w+", str(refusal.value).partition(after)[2]))


def test_every_key_of_the_registry_is_listed(tmp_path):
    file, documented = tmp_path / "registry.toml", keys_by_table("Registry table")
    for table, keys in documented.items():
        file.write_text(f"{table}\nzzz = 1")
        with pytest.raises(RegistryError) as refusal:
            FileRegistry(file).entry(*table.strip("[]").split("."))
        assert sorted(keys) == offered(refusal, "is not one of")
    file.write_text("[zzz]")
    with pytest.raises(RegistryError) as refusal:
        FileRegistry(file).model("any")
    assert sorted(documented) == sorted(re.findall(r"\[\w+\.ID]", str(refusal.value)))


def test_every_key_of_an_orchestrator_is_listed():
    documented = keys_by_table("Workflow table")
    tables = {"version", *(re.search(r"\w+", table)[0] for table in documented)}
    del documented["[agents]"]
    for table, keys in {"": tables, **documented}.items():
        with pytest.raises(OrchestratorConfigError) as refusal:
            parse_config(f"{table}\nzzz = 1")
        assert sorted(keys) == offered(refusal, "There are:")


def missing(names, text):
    return [name for name in names if not re.search(rf"\b{name}\b", text)]


def test_every_public_name_is_documented():
    names = [name for package in PACKAGES for name in import_module(package).__all__]
    assert missing(names, "".join(text_of(page) for page in PAGES if "/" in page)) == []
    assert missing([*serving.__all__, *durable.__all__], text_of("docs/serving.md")) == []
