"""Adding its workflow, and what start-up would refuse, to an orchestrator that was found."""

from dataclasses import replace

from graph_ir.declarations import Code, Declaration
from studio.workspace.flow import Flow
from studio.workspace.orchestration.checks import Checks
from studio.workspace.orchestration.config_file import read_config
from studio.workspace.orchestration.describing import describe
from studio.workspace.orchestration.parts import gather
from studio.workspace.reading import Reading


def with_workflow(reading: Reading, flow: Flow, call: Declaration) -> Flow:
    config = read_config(reading, call, flow.home.folder)
    checks, workflow = Checks(config), None
    if parts := gather(call, config):
        workflow = describe(parts)
        checks.workflow(parts, workflow)
    elif isinstance(call.get("run_turn"), Code):
        checks.own_tables(None)
    return replace(
        flow,
        workflow=workflow,
        files=flow.files | {config.path} if config.path and config.exists else flow.files,
        diagnostics=(*flow.diagnostics, *checks.found),
    )
