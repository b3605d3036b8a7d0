"""All the commands at once, for code that lists them or calls them in its own process."""

from studio.cli.commands import COMMANDS, with_commands

app = with_commands(COMMANDS)
