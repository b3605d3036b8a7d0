"""Where a project's flows are said to be: in its settings, its manifests, or by convention."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from graph_ir import Diagnostic, Location
from graph_ir.reading.builder import SERVER_WORDS
from studio.workspace.files import MANIFEST
from studio.workspace.reading import Reading
from studio.workspace.settings import SETTINGS_FILE, Settings, line_of, project_path

DEFAULT_GRAPH_FILE = "app/graph.py"
DEFAULT_POLICY_FILE = "app/evaluation.py"
_BUILDER_WORDS = ("StateGraph", "GraphBuilder", "MessageGraph")
MAX_SEARCHED_FOR_SERVERS = 500
MAX_IN_MANIFEST = 1_000
_RUNTIME_IMPORTS = ("studio.runtime", "from studio import", "llamon_agent")
_PROJECT_MARKS = (SETTINGS_FILE, "requirements.txt")


@dataclass(frozen=True, slots=True)
class Home:
    """The folder that a flow runs in, and what its manifest says about running it."""

    folder: str = ""
    dependencies: tuple[str, ...] = ()
    env: str | tuple[tuple[str, str], ...] = ".env"
    """The path of a dotenv file, or the variables themselves."""


@dataclass(frozen=True, slots=True)
class Lead:
    """A file to look in. Without `variable`, every flow in it counts."""

    file: str
    home: Home = Home()
    variable: str | None = None
    name: str | None = None
    named_at: Location | None = None
    served: bool = False
    """Whether the file is looked in for servers, and not for flows."""


def find_leads(
    reading: Reading, settings: Settings, graph_file: str | None
) -> tuple[list[Lead], list[Diagnostic]]:
    found = [
        item
        for path in reading.listing.files
        if posixpath.basename(path) == MANIFEST
        for item in _read_manifest(reading, path)
    ]
    leads = [item for item in found if isinstance(item, Lead)]
    problems = [item for item in found if isinstance(item, Diagnostic)]
    if graph_file:
        found_in_file = _in_file(reading, graph_file, leads)
        return [*found_in_file, replace(found_in_file[-1], served=True)], []
    servers = _servers(reading, leads)
    if settings.graph:
        line = line_of(reading.text(SETTINGS_FILE) or "", "graph", after="tool.studio")
        lead = _lead(reading, settings.graph, Home(), Location(SETTINGS_FILE, line))
        return [replace(lead, home=_home_of(reading, lead.file, leads)), *servers], []
    # A repository's manifest often repeats that of a folder inside it, which knows more.
    nearest_last = sorted(leads, key=lambda lead: len(lead.home.folder))
    kept = {(lead.file, lead.variable, lead.name): lead for lead in nearest_last}.values()
    flows = [lead for lead in leads if lead in kept] or _by_convention(reading, bool(servers))
    return [*flows, *servers], problems


def import_roots(reading: Reading, lead: Lead) -> tuple[str, ...]:
    """The folders that imports start from. The first that holds the graph file names its module."""
    folder = top = posixpath.dirname(lead.file)
    while top and reading.exists(f"{top}/__init__.py"):
        top = posixpath.dirname(top)
    home = lead.home.folder
    roots = [project_path(home, "src"), home, *lead.home.dependencies, "src", ""]
    if top != folder or _is_script(reading, lead):
        roots.insert(0, top)
    return tuple(dict.fromkeys([*roots, top]))


def _is_script(reading: Reading, lead: Lead) -> bool:
    """Whether the file is in a plain folder that nothing imports as a package."""
    name = posixpath.basename(posixpath.dirname(lead.file))
    if (
        lead.name
        or name in ("", "app")
        or re.search(r"(?m)^from \.", reading.text(lead.file) or "")
    ):
        return False
    as_package = re.compile(rf"(?m)^[ \t]*(from|import) (\w*\.)*{re.escape(name)}\b")
    modules = (path for path in reading.listing.files if path.endswith(".py"))
    return not any(as_package.search(reading.text(path) or "") for path in modules)


def policy_file(reading: Reading, settings: Settings, home: Home, graph_file: str) -> str:
    if settings.policy:
        return settings.policy
    for path in (project_path(home.folder, DEFAULT_POLICY_FILE), DEFAULT_POLICY_FILE):
        if reading.exists(path):
            return path
    return project_path(posixpath.dirname(graph_file), "evaluation.py")


def _in_file(reading: Reading, path: str, leads: list[Lead]) -> list[Lead]:
    """A manifest's flows keep their names, so that their scores stay together."""
    return [
        *(lead for lead in leads if lead.file == path),
        Lead(path, _home_of(reading, path, leads)),
    ]


def _home_of(reading: Reading, path: str, leads: Sequence[Lead] = ()) -> Home:
    """That of the nearest manifest above the file, else the nearest folder that is a project."""
    homes = [lead.home for lead in leads if path.startswith(posixpath.join(lead.home.folder, ""))]
    if homes:
        return max(homes, key=lambda home: len(home.folder))
    folder = "" if posixpath.isabs(path) else posixpath.dirname(path)
    while folder and not any(reading.exists(f"{folder}/{mark}") for mark in _PROJECT_MARKS):
        folder = posixpath.dirname(folder)
    return Home(folder, env=project_path(folder, ".env"))


def _servers(reading: Reading, leads: Sequence[Lead]) -> list[Lead]:
    """Every survey makes this search, so it takes in only the files nearest to the root."""
    modules = [path for path in reading.listing.files if path.endswith(".py")]
    modules = [path for path in modules if not (_is_test(path) or _supports_tests(path))]
    modules.sort(key=lambda path: path.count("/"))
    found = [
        Lead(path, _home_of(reading, path, leads), served=True)
        for path in modules[:MAX_SEARCHED_FOR_SERVERS]
        if reading.mentions(path, SERVER_WORDS) and reading.mentions(path, _RUNTIME_IMPORTS)
    ]
    # A main.py may leave the call to a helper, and be what gives that its arguments.
    mains = [replace(lead, file=project_path(lead.home.folder, "main.py")) for lead in found]
    return list(dict.fromkeys([*found, *(lead for lead in mains if reading.exists(lead.file))]))


def _by_convention(reading: Reading, has_server: bool) -> list[Lead]:
    if reading.exists(DEFAULT_GRAPH_FILE):
        return [Lead(DEFAULT_GRAPH_FILE)]
    paths = [
        path
        for path in reading.listing.files
        if path.endswith(".py") and any(w in (reading.text(path) or "") for w in _BUILDER_WORDS)
    ]
    paths = [path for path in paths if not _is_test(path)] or ([] if has_server else paths)
    return [Lead(path, _home_of(reading, path)) for path in paths]


def _is_test(path: str) -> bool:
    *folders, name = path.split("/")
    return "tests" in folders or name.startswith("test_") or name.endswith("_test.py")


def _supports_tests(path: str) -> bool:
    *folders, name = path.split("/")
    return name in ("conftest.py", "tests.py") or not {"test", "e2e"}.isdisjoint(folders)


def _read_manifest(reading: Reading, path: str) -> Iterator[Lead | Diagnostic]:
    if problem := reading.problem(path):
        yield problem
        return
    text = reading.text(path) or "{}"
    manifest = json.loads(text)
    graphs = manifest.get("graphs", {}) if isinstance(manifest, dict) else None
    if not isinstance(graphs, dict):
        message = '"graphs" must map each name to a place, such as "./app/graph.py:graph".'
        yield Diagnostic("error", "bad_manifest", message, path, line_of(text, '"graphs"'))
        return
    for key in ("graphs", "dependencies"):
        if isinstance(listed := manifest.get(key), dict | list) and len(listed) > MAX_IN_MANIFEST:
            message = f"It lists over {MAX_IN_MANIFEST:,} {key}, the limit. Split the project."
            yield Diagnostic("error", "bad_manifest", message, path, line_of(text, f'"{key}"'))
            return
    home = _home(posixpath.dirname(path), manifest.get("dependencies"), manifest.get("env"))
    for name, entry in graphs.items():
        place = entry.get("path") if isinstance(entry, dict) else entry
        line = line_of(text, json.dumps(name, ensure_ascii=False), after='"graphs"')
        if not isinstance(place, str):
            message = f'{name} must name a place, such as "./app/graph.py:graph".'
            yield Diagnostic("error", "bad_manifest", message, path, line)
        elif not place.partition(":")[0].endswith((".ts", ".js", ".mts", ".mjs")):
            yield replace(_lead(reading, place, home, Location(path, line)), name=name)


def _home(folder: str, dependencies: object, env: object) -> Home:
    local = [
        project_path(folder, f"{dependency}/{suffix}")
        for dependency in (dependencies if isinstance(dependencies, list) else [])
        if isinstance(dependency, str) and dependency.startswith(".")
        for suffix in ("src", "")
    ]
    inside = tuple(path for path in local if not path.startswith(".."))
    if isinstance(env, dict):
        return Home(folder, inside, tuple((key, str(value)) for key, value in env.items()))
    return Home(folder, inside, project_path(folder, env if isinstance(env, str) else ".env"))


def _lead(reading: Reading, place: str, home: Home, named_at: Location) -> Lead:
    """Read `path/to/file.py:variable` or `dotted.module:variable`."""
    target, _, variable = (part.strip() for part in place.partition(":"))
    candidates = [project_path(home.folder, target)]
    if not target.endswith(".py"):
        module = target if "/" in target else target.replace(".", "/")
        candidates = [
            project_path(root, module + ending)
            for root in (home.folder, project_path(home.folder, "src"), *home.dependencies)
            for ending in (".py", "/__init__.py")
        ]
        # An installed package of a workspace may be anywhere in it.
        endings = (f"/{module}.py", f"/{module}/__init__.py")
        elsewhere = [path for path in reading.listing.files if path.endswith(endings)]
        candidates += elsewhere if len(elsewhere) == 1 and "/" in module else []
    file = next(filter(reading.exists, candidates), candidates[0])
    return Lead(file, home, variable or None, named_at=named_at)
