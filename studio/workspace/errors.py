"""Why an action was refused. The web and the command line each translate these in one place."""

from graph_ir import Diagnostic
from studio.store.errors import StoreError


class Refused(Exception):
    """An action that can't be done. Nothing was changed; the message says what to do."""

    code = "refused"

    def __init__(self, message: str, *, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.file = file
        self.line = line

    def diagnostic(self) -> Diagnostic:
        return Diagnostic("error", self.code, self.message, self.file or "", self.line or 1)


class InvalidInput(Refused):
    code = "invalid_input"


class NotFound(Refused):
    code = "not_found"


class PathNotAllowed(Refused):
    code = "path_not_allowed"


class TooLarge(Refused):
    code = "too_large"


class BadEncoding(Refused):
    code = "bad_encoding"


class BadSyntax(Refused):
    code = "syntax_error"

    def __init__(
        self,
        message: str,
        *,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        super().__init__(message, file=file, line=line)
        self.column = column
        """In code points from 0, when the parser says."""


class BadSettings(Refused):
    code = "bad_settings"


class NameTaken(Refused):
    code = "name_conflict"


class NotRunnable(Refused):
    code = "not_runnable"


class Conflict(Refused):
    """The file is no longer the one that the change was made to."""

    code = "conflict"


class FileAccessFailed(Refused):
    code = "file_access_failed"


class UnsafeEdit(Refused):
    """The source is written in a way that can't be patched safely."""

    def __init__(self, reason: Diagnostic) -> None:
        super().__init__(reason.message, file=reason.file, line=reason.line)
        self.code = reason.code


def diagnose(error: Refused | StoreError) -> Diagnostic:
    if isinstance(error, StoreError):
        return Diagnostic("error", "store_error", str(error), "", 1)
    return error.diagnostic()
