"""`pip install ARGUMENTS` into this Python's environment, done by uv where it can be.

uv takes a few seconds where pip takes a minute, but it reads none of pip's settings. So they are
handed over, and pip does the work if there is one that uv has no match for, or if uv fails.
"""

import ast
import os
import subprocess
import sys

UV = "uv>=0.9,<1"
VARIABLES = {
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "constraint": "UV_CONSTRAINT",
    "default-timeout": "UV_HTTP_TIMEOUT",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "index-url": "UV_INDEX_URL",
    "timeout": "UV_HTTP_TIMEOUT",
    "trusted-host": "UV_INSECURE_HOST",
}
IMMATERIAL = {"disable-pip-version-check", "progress-bar", "require-virtualenv", "root-user-action"}
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


def pip_settings() -> dict[str, str]:
    listed = subprocess.check_output([*PIP, "config", "list"], text=True)
    stated = dict(line.split("=", 1) for line in listed.splitlines())
    return {
        key.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")  # The later overrule the earlier.
        for key, value in stated.items()
        if key.startswith(section)
    }


def uv_environment(settings: dict[str, str]) -> dict[str, str] | None:
    """Variables, as an index's URL may hold a password that a command line would show."""
    if settings.keys() - VARIABLES.keys() - IMMATERIAL:
        return None
    environment = {name: value for name, value in os.environ.items() if not name.startswith("UV_")}
    for name, value in settings.items():
        if name in VARIABLES:
            separator = "," if name == "find-links" else " "
            environment[VARIABLES[name]] = separator.join(value.split())
    # As pip does: the best release of all the indexes, and no settings from uv's own files.
    return environment | {"UV_INDEX_STRATEGY": "unsafe-best-match", "UV_NO_CONFIG": "1"}


def installed_by_uv(arguments: list[str]) -> bool:
    environment = uv_environment(pip_settings())
    if environment is None or subprocess.call([*PIP, "install", "-qqq", "--only-binary=uv", UV]):
        return False
    command = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", sys.executable]
    # uv wouldn't see that the bundle's sources have changed.
    command += ["--reinstall-package", "flow-eval-studio"]
    if failed := subprocess.call([*command, *arguments], env=environment):
        print("uv couldn't install it. Trying pip.", file=sys.stderr)
    return not failed


if __name__ == "__main__" and not installed_by_uv(sys.argv[1:]):
    sys.exit(subprocess.call([*PIP, "install", "--quiet", *sys.argv[1:]]))
