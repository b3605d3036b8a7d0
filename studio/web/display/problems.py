"""What the Problems panel lists, and the status bar counts."""

from graph_ir import Diagnostic
from studio.experiments.cases.schema import BadSchema
from studio.web.workbench import Workbench
from studio.workspace.files import CASES_FOLDER
from studio.workspace.survey import ordered

LISTED_ISSUES = 200


def problems_of(bench: Workbench) -> tuple[Diagnostic, ...]:
    """Those of the flows, and then those of the cases."""
    try:
        issues = bench.cases.issues()
    except BadSchema as broken:
        return ordered([*bench.survey.current().diagnostics, broken.diagnostic()])
    listed = [issue.diagnostic() for issue in issues[:LISTED_ISSUES]]
    if more := len(issues) - len(listed):
        message = f"{CASES_FOLDER}/ has {more:,} more issues. `studio cases check` lists them all."
        listed.append(Diagnostic("info", "more_issues", message, "", 1))
    return (*bench.survey.current().diagnostics, *listed)
