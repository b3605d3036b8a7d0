"""The command line, run in this process."""

import json

from typer.testing import CliRunner

from studio.cli.app import app


def run_studio(*arguments, status=0, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.output
