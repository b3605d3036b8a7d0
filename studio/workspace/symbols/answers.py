"""Asking jedi, which is given no chance to look for an environment or a project of its own."""

import importlib
import re
import sys
from pathlib import Path

import jedi
from jedi.api.classes import BaseName
from parso.cache import parser_cache

import studio
from studio.workspace.symbols.context import ALIAS, with_context_types, without_alias
from studio.workspace.symbols.protocol import Answer, Completion, Definition, Description, Question

MAX_COMPLETIONS = 300
MAX_DOC_CHARACTERS = 4000
MAX_SIGNATURES = 3
EXCERPT_LINES = 40


class Answerer:
    def __init__(self, scratch: Path) -> None:
        self._runtime = scratch / "runtime"
        self._drafted: Path | None = None
        # Its default imports `gi` for real.
        jedi.settings.auto_import_modules = []
        # The cache is made of pickles, so it is kept where no project can put one.
        jedi.settings.cache_directory = str(scratch / "cache")
        jedi.settings.dynamic_params_for_other_modules = False

    def answer(self, question: Question) -> Answer:
        importlib.invalidate_caches()
        self._turn_to(Path(question["file"]))
        folders = [*sys.path, *question["folders"], str(self._runtime)]
        try:
            return _Asking(question, folders).answer()
        except Exception as error:  # jedi raises all sorts on code that it can't follow.
            return {"failure": _clipped(repr(error))}

    def _turn_to(self, file: Path) -> None:
        """jedi caches a draft as its file, where it would outlive being discarded."""
        if file != self._drafted:
            for trees in parser_cache.values():
                trees.pop(self._drafted, None)
        self._drafted = file


class _Asking:
    def __init__(self, question: Question, folders: list[str]) -> None:
        self._question = question
        cursor = question["line"], question["column"]
        text, self._place = with_context_types(question["text"], cursor)
        packages = (*jedi.__path__, *studio.__path__)
        self._readable = [Path(folder).resolve() for folder in (*folders, *packages)]
        self._script = jedi.Script(
            text,
            path=question["file"],
            project=jedi.Project(question["root"], sys_path=folders, smart_sys_path=False),
            environment=jedi.InterpreterEnvironment(),
        )

    def answer(self) -> Answer:
        kind = self._question["kind"]
        if kind == "completions":
            found = self._completions()
            # Telling a name's type may mean reading its module.
            shown = [Completion(label=c.name, type=c.type) for c in found[:MAX_COMPLETIONS]]
            return {"completions": shown, "complete": len(shown) == len(found)}
        if kind == "detail":
            names = [each for each in self._completions() if each.name == self._question["name"]]
        else:
            names = self._script.goto(*self._place, follow_imports=True)
        if not names:
            return {}
        if kind == "definition":
            return {"definition": self._definition(names[0])}
        return {"description": self._description(names[0])}

    def _completions(self) -> list[BaseName]:
        return [each for each in self._script.complete(*self._place) if each.name != ALIAS]

    def _description(self, name: BaseName) -> Description:
        if name.module_path and not self._is_source(name.module_path):
            return {"signature": name.name, "doc": ""}
        doc = name.docstring(raw=True)
        if name.type in ("function", "class"):
            word = "def" if name.type == "function" else "class"
            calls = [each.to_string() for each in name.get_signatures()[:MAX_SIGNATURES]]
            signature = "\n".join(f"{word} {call}" for call in calls or [name.name])
        elif name.type in ("module", "namespace", "keyword"):
            signature = f"{name.type} {name.full_name or name.name}"
        else:
            values = name.infer()
            types = " | ".join(dict.fromkeys(value.name for value in values))
            signature = name.description.removeprefix("param ")
            if not re.fullmatch(r"[\w.]+ *[:=].*", signature):
                signature = f"{name.name}: {types}" if types else name.name
            own = (value for value in values if not value.in_builtin_module())
            doc = doc or next((value.docstring(raw=True) for value in own), "")
        return {"signature": _clipped(without_alias(signature)), "doc": _clipped(doc)}

    def _definition(self, name: BaseName) -> Definition:
        path, line = name.module_path, name.line or 1
        excerpt = ""
        if path and self._is_source(path):
            first, last = name.get_definition_start_position(), name.get_definition_end_position()
            length = last[0] - line if first and last and name.type != "module" else EXCERPT_LINES
            excerpt = name.get_line_code(after=min(length, EXCERPT_LINES))
            excerpt = excerpt.rstrip() + ("\n…" if length > EXCERPT_LINES else "")
        file = str(path.resolve()) if path else None
        return {"name": name.full_name or name.name, "file": file, "line": line, "excerpt": excerpt}

    def _is_source(self, path: Path) -> bool:
        """A link, or a `sys.path.append` in the text, can lead jedi to any file at all."""
        real = path.resolve()
        return real.suffix in (".py", ".pyi") and any(map(real.is_relative_to, self._readable))


def _clipped(text: str) -> str:
    return text if len(text) <= MAX_DOC_CHARACTERS else f"{text[:MAX_DOC_CHARACTERS]}…"
