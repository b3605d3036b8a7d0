"""From a repeat's record back to its dataset run: which case it was, and how that came out."""

from dataclasses import dataclass

from pydantic import ValidationError
from sqlmodel import col, func, select

from studio.experiments.results import EXPECTED, Check, Repeat
from studio.experiments.runs.terms import REPEATS
from studio.experiments.summary import Result, result_of
from studio.store.tables import DatasetRunRow, RepeatRow
from studio.workspace.project import Project


@dataclass(frozen=True, slots=True)
class Origin:
    name: str
    """The dataset run's."""
    repeat: Repeat

    @property
    def result(self) -> Result:
        return result_of(self.repeat)

    @property
    def expected(self) -> list[Check]:
        """The record has the evaluators' scores, and nothing of these."""
        return [each for each in self.repeat.checks if each.name.startswith(EXPECTED)]


def origin_of(project: Project, dataset_run: str, run_id: str) -> Origin | None:
    query = (
        select(DatasetRunRow.name, RepeatRow.result)
        .join(RepeatRow, col(RepeatRow.dataset_run) == DatasetRunRow.id)
        .where(DatasetRunRow.id == dataset_run, func.instr(RepeatRow.result, run_id) > 0)
    )
    with project.database.session() as session:
        rows = session.exec(query).all()
    try:
        found = [Origin(name, REPEATS.validate_json(result)) for name, result in rows]
    except ValidationError:  # The dataset run's page says why. The record must still be shown.
        return None
    return next((each for each in found if each.repeat.run_id == run_id), None)
