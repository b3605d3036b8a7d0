"""The project's code inside the worker: compiling it from source, and tracing errors back to it."""

import hashlib
import io
import linecache
import sys
import traceback
from collections.abc import Iterable
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from types import CodeType
from typing import Any

from studio.playground.places import project_file, text_digest
from studio.playground.protocol import Failure, Loaded, Place
from studio.playground.worker.channel import Send
from studio.runtime.hiding import without_keys
from studio.runtime.langchain_run import loaded_instance

MAX_MESSAGE = 2_000
MAX_TRACEBACK = 20_000


class RunProblem(Exception):
    """The run can't start, for a reason that needs no traceback."""

    def __init__(self, code: str, message: str, place: Place | None = None) -> None:
        super().__init__(message)
        self.failure = Failure(code, message, place)


class ProjectCode:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._drafts: dict[str | None, str] = {}

    def use_draft(self, file: str, text: str) -> None:
        self._drafts[project_file(self.root, str(self.root / file))] = text

    def take_over_imports(self, import_roots: Iterable[str], send: Send) -> None:
        """Never load the project's bytecode: it can outlive a same-length edit."""
        from_bytecode = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            file = project_file(self.root, loader.path)
            if file is None:
                return from_bytecode(loader, name)
            source = loader.get_data(loader.path)
            send(Loaded(file, hashlib.sha256(source).hexdigest(), text_digest=text_digest(source)))
            code = compile(self._drafts.get(file, source), loader.path, "exec", dont_inherit=True)
            # Policy ids and tracebacks must read what was compiled, even if the file changes now.
            text = self._drafts[file] if file in self._drafts else decode_source(source)
            lines = io.StringIO(text).readlines()
            linecache.cache[loader.path] = (len(source), None, lines, loader.path)
            return code

        SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
        sys.path[:0] = [str(self.root / folder) for folder in import_roots]

    def place(self, frames: Iterable[tuple[str, int | None]]) -> Place | None:
        """The innermost of these frames, given outermost first, that is in the project."""
        for filename, line in reversed(list(frames)):
            if line and (file := project_file(self.root, filename)):
                return Place(file, line)
        return None

    def failure(self, error: BaseException) -> Failure:
        if isinstance(error, RunProblem):
            return error.failure
        if loaded_instance(error, "studio.runtime.flow.harness.record", "HarnessStopped"):
            return self._of_a_harness(error)
        report = traceback.TracebackException.from_exception(error)
        frames = [(frame.filename, frame.lineno) for frame in report.stack]
        text = str(report)
        if isinstance(error, SyntaxError) and error.filename:
            frames.append((error.filename, error.lineno))
            text = error.msg
        first = next((i for i, frame in enumerate(frames) if self.place([frame])), 0)
        shown = report.stack[first:]
        if isinstance(error, SyntaxError) and self.place(frames[-1:]):
            # The other frames are the import system's, and our loader's.
            shown = [frame for frame in shown if self.place([(frame.filename, frame.lineno)])]
        report.stack = traceback.StackSummary.from_list(shown)
        message = f"{type(error).__name__}: {text}".removesuffix(": ")
        if isinstance(error, ModuleNotFoundError):
            message += f". The flow ran with {sys.executable}: install it there, or use --python."
        # Hidden before the cut, which could leave half a key that Studio wouldn't know.
        return Failure(
            "import_error" if isinstance(error, ImportError | SyntaxError) else "exception",
            without_keys(message)[:MAX_MESSAGE],
            self.place(frames),
            without_keys("".join(report.format()))[-MAX_TRACEBACK:],
        )

    def _of_a_harness(self, stopped: Any) -> Failure:
        """It keeps a cause's text from the flow's caller. Here that is the flow's own author."""
        cause = stopped.__cause__
        if cause is None or isinstance(cause, type(stopped)):
            return Failure(stopped.code, stopped.message)
        raised = self.failure(cause)
        return Failure(
            stopped.code, stopped.message, raised.place, raised.traceback, raised.message
        )
