"""Runs each project's own tests in a fork, so that the libraries are imported once.

Prints the exit status and the output for each folder that it is given, as JSON.
"""

import contextlib
import gc
import importlib
import io
import json
import multiprocessing
import os
import sys

import pytest

LIBRARIES = (
    "dotenv",
    "langgraph.checkpoint.sqlite",
    "openai.resources.chat",
    "sqlalchemy.dialects.sqlite",
    "studio.runtime.evaluation.judging.groundedness",
    "studio.runtime.flow.builder",
    "studio.runtime.models.chat",
    "studio.runtime.orchestrator.server",
    "studio.runtime.serving.flows.agent",
    "studio.runtime.serving.protocol.app",
    "studio.runtime.serving.protocol.remote",
    "studio.runtime.testing",
)


def run_tests(folder):
    os.chdir(folder)
    options = ["-q", "--assert=plain", "--tb=short", "-p", "no:cacheprovider"]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        status = pytest.main([*options, "--basetemp", f"{folder}.tmp"])
    return int(status), printed.getvalue()


def main(folders):
    from studio.runtime.serving.sdk import require_sdk

    require_sdk()
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for name in LIBRARIES:
        importlib.import_module(name)
    gc.freeze()
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        results = pool.map(run_tests, folders, chunksize=1)
    json.dump(dict(zip(folders, results, strict=True)), sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1:])
