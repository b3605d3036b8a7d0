"""The two ways in which reading or editing stops."""

from graph_ir.model import Diagnostic, Location


class _Diagnosed(Exception):
    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic

    def __str__(self) -> str:
        return f"{self.diagnostic.file}:{self.diagnostic.line}: {self.diagnostic.message}"


class SourceError(_Diagnosed):
    """A file is missing, doesn't parse, or is past a limit of the reader."""


class EditRefused(_Diagnosed):
    """An edit can't be made safely. The diagnostic says why, and points at the code."""


def error(code: str, message: str, at: Location) -> Diagnostic:
    return Diagnostic("error", code, message, at.file, at.line)


def warning(code: str, message: str, at: Location) -> Diagnostic:
    return Diagnostic("warning", code, message, at.file, at.line)


def info(code: str, message: str, at: Location) -> Diagnostic:
    return Diagnostic("info", code, message, at.file, at.line)


def refusal(code: str, message: str, at: Location) -> EditRefused:
    return EditRefused(error(code, message, at))
