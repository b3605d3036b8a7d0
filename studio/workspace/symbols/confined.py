"""The jedi process. It is started as a script, with `-I -S`, so that no `site` hook runs.

jedi can't share the server's process: while it looks for a module it puts the project on
`sys.path`, where another thread's import would find it.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

_STARTS_PROGRAMS = {"os.exec", "os.fork", "os.posix_spawn", "os.system", "subprocess.Popen"}


def confine(trusted: Sequence[str]) -> None:
    """From now on, start no program, and load code from nowhere but these folders."""

    def is_trusted(file: str) -> bool:
        # The standard library's folder may hold a site-packages.
        return file.startswith("<") or any(
            Path(file).is_relative_to(folder)
            and "site-packages" not in Path(file).relative_to(folder).parts
            for folder in trusted
        )

    def audit(event: str, arguments: tuple[object, ...]) -> None:
        if event in _STARTS_PROGRAMS:
            raise PermissionError("The editor's help starts no program.")
        if event == "exec":
            file = getattr(arguments[0], "co_filename", None)
        elif event == "import":
            file = arguments[1]  # Only a compiled extension's import names its file.
        else:
            return
        if isinstance(file, str) and not is_trusted(file):
            raise ImportError(f"The editor's help doesn't load {file}.")

    sys.addaudithook(audit)


def main(scratch: Path) -> None:
    """`scratch/lib` holds links to the packages that this process is made of, and to no others."""
    standard, own = list(sys.path), str(scratch / "lib")
    confine([*standard, own])
    sys.path.append(own)
    from studio.workspace.symbols.answers import Answerer

    sys.path[:] = standard  # jedi imports a compiled module from nowhere but here.
    answerer = Answerer(scratch)
    replies, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        print(json.dumps(answerer.answer(json.loads(line))), file=replies, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
