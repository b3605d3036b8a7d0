"""The `studio` command. Each command imports what it needs when it runs, to start quickly."""

from studio.cli.commands import main

__all__ = ["main"]
