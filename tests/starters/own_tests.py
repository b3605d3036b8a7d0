"""Runs each project's own tests in this one process, so that the libraries are imported once.

Prints the exit status and the output for each folder that it is given, as JSON.
"""

import contextlib
import gc
import io
import json
import os
import sys
from unittest import mock

import pytest

PROJECT_MODULES = ("app", "conftest", "main", "scripts")
OPTIONS = ["-q", "--assert=plain", "--tb=short", "-p", "no:cacheprovider"]


def run_tests(folder):
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()) as printed,
        mock.patch.dict(os.environ, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"),
        mock.patch.object(sys, "path", list(sys.path)),
    ):
        status = pytest.main([*OPTIONS, "--basetemp", f"{folder}.tmp"])
    for name in list(sys.modules):
        if name.partition(".")[0] in PROJECT_MODULES or name.startswith("test_"):
            del sys.modules[name]
    return int(status), printed.getvalue()


if __name__ == "__main__":
    # Each session would otherwise end by walking all of the libraries' objects, several times.
    gc.disable()
    with mock.patch("gc.collect"):
        json.dump({folder: run_tests(folder) for folder in sys.argv[1:]}, sys.stdout)
