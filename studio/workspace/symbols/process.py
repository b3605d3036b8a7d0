"""The server's end of the jedi process, which starts with the first question."""

import asyncio
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from studio.workspace.errors import Refused
from studio.workspace.symbols import confined
from studio.workspace.symbols.protocol import Answer, Question
from studio.workspace.tether import Tether

PATIENCE_SECONDS = 20.0
_MAX_ANSWER_BYTES = 16 * 1024 * 1024
_PACKAGES = {"lib": ("jedi", "parso", "studio"), "runtime": ("studio",)}


class NoAnswer(Refused):
    code = "no_answer"


class JediProcess:
    """Answers one question at a time. One that hangs or dies is replaced for the next."""

    def __init__(self, patience_seconds: float = PATIENCE_SECONDS) -> None:
        self.patience_seconds = patience_seconds
        self._turn = asyncio.Lock()
        self._process: Process | None = None
        self._tether: Tether | None = None
        self._scratch: TemporaryDirectory[str] | None = None

    async def ask(self, question: Question, is_stale: Callable[[], Awaitable[bool]]) -> Answer:
        """A question that has gone stale by its turn is dropped."""
        async with self._turn:
            if await is_stale():
                return {}
            try:
                async with asyncio.timeout(self.patience_seconds):
                    answer = await self._exchange(question)
            except BaseException as error:
                await self._stop()  # Its late answer would be taken for the next question's.
                if isinstance(error, OSError | ValueError):
                    raise NoAnswer("jedi gave no answer about this code. Try again.") from None
                raise
        if "failure" in answer:
            raise NoAnswer(f"jedi couldn't follow this code: {answer['failure']}")
        return answer

    async def close(self) -> None:
        await self._stop()
        if self._scratch:
            self._scratch.cleanup()

    async def _exchange(self, question: Question) -> Answer:
        if self._process is None or self._process.returncode is not None:
            await self._stop()
            self._process = await self._start()
            self._tether = Tether(self._process.pid)
        assert self._process.stdin
        assert self._process.stdout
        self._process.stdin.write(json.dumps(question).encode() + b"\n")
        await self._process.stdin.drain()
        answer: Answer = json.loads(await self._process.stdout.readline())
        return answer

    async def _start(self) -> Process:
        if self._scratch is None or not Path(self._scratch.name, "lib").is_dir():
            self._scratch = _make_scratch()
        return await asyncio.create_subprocess_exec(
            *(sys.executable, "-I", "-S", "-B", confined.__file__, self._scratch.name),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            cwd=self._scratch.name,
            limit=_MAX_ANSWER_BYTES,
            start_new_session=True,
        )

    async def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            if self._tether:
                self._tether.release()
            await process.communicate()


def _make_scratch() -> TemporaryDirectory[str]:
    """Links let the process see these packages, and nothing else that is installed beside them."""
    scratch = TemporaryDirectory(prefix="studio-jedi-", ignore_cleanup_errors=True)
    for folder, names in _PACKAGES.items():
        Path(scratch.name, folder).mkdir()
        for name in names:
            spec = find_spec(name)
            if spec and spec.origin:
                Path(scratch.name, folder, name).symlink_to(Path(spec.origin).parent)
    return scratch
