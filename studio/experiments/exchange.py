"""A dataset run as a file, to be a baseline on another machine."""

import json
from collections import Counter
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from studio.experiments.results import DatasetRun
from studio.runtime.nesting import MAX_DEPTH
from studio.workspace.errors import BadEncoding, FileAccessFailed, InvalidInput, TooLarge

FORMAT = "flow-eval-studio dataset run"
VERSION = 1
MAX_BYTES = 256 * 2**20
_MAX_REPETITIONS = 10_000
_YEAR_3000 = 32_503_680_000

_RUN = TypeAdapter(DatasetRun)


def exported(run: DatasetRun) -> str:
    document = {"format": FORMAT, **_RUN.dump_python(run, mode="json")}
    return json.dumps(document, ensure_ascii=False, indent=1) + "\n"


def read_export(path: Path) -> DatasetRun:
    try:
        if not path.is_file():
            raise FileAccessFailed(f"{path} is not a file.")
        if path.stat().st_size > MAX_BYTES:
            raise TooLarge(f"{path} is over {MAX_BYTES >> 20} MiB, the limit for an exported run.")
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise FileAccessFailed(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise BadEncoding(f"{path} is not UTF-8. Export the run again.") from None
    except RecursionError:
        raise TooLarge(f"{path} is nested more than {MAX_DEPTH} levels deep.") from None
    except ValueError as error:
        raise InvalidInput(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InvalidInput(f"{path} is no dataset run. `studio eval export` writes one.")
    if type(version := document.get("version")) is int and version > VERSION:
        raise InvalidInput(f"{path} is of a later release. Upgrade Flow Eval Studio.")
    try:
        return _whole(_RUN.validate_python(document), path)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InvalidInput(f"{path} is damaged, at {place}: {first['msg']}.") from None


def _whole(run: DatasetRun, path: Path) -> DatasetRun:
    """A file that was merged or edited by hand could count a case twice."""
    repetitions = run.population.repetitions
    times = Counter((each.case, each.repetition) for each in run.repeats)
    if not 1 <= repetitions <= _MAX_REPETITIONS or any(
        count > 1 or case not in run.cases or not 1 <= number <= repetitions
        for (case, number), count in times.items()
    ):
        raise InvalidInput(f"{path} is damaged: its results don't match its cases.")
    for name in ("started_at", "ended_at"):
        if not 0 <= (getattr(run, name) or 0) < _YEAR_3000:
            raise InvalidInput(f"{path} is damaged, at {name}: It is no time in seconds.")
    return run
