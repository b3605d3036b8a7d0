"""One consistent reading of the project's files."""

from functools import lru_cache

from graph_ir import Diagnostic
from studio.workspace.errors import BadSyntax, PathNotAllowed, Refused
from studio.workspace.files import Files, Listing, SourceFile
from studio.workspace.writing.syntax import check_syntax


class Reading:
    """Reads each file once, so that all that is derived from it agrees, until told to forget it."""

    def __init__(self, files: Files, as_if: SourceFile | None = None) -> None:
        self._files = files
        self._read: dict[str, SourceFile | Diagnostic | None] = {as_if.path: as_if} if as_if else {}
        self._listing: Listing | None = None
        self._mentions: dict[str, dict[tuple[str, ...], bool]] = {}
        self._linked: set[str] = set()  # A change to these is reported under another name.

    @property
    def listing(self) -> Listing:
        self._listing = self._listing or self._files.list()
        return self._listing

    def file(self, path: str) -> SourceFile | None:
        if path not in self._read:
            self._read[path] = self._load(path)
        found = self._read[path]
        return found if isinstance(found, SourceFile) else None

    def text(self, path: str) -> str | None:
        """The file's text, or `None` if it is missing or can't be read."""
        file = self.file(path)
        return file.text if file else None

    def mentions(self, listed: str, words: tuple[str, ...]) -> bool:
        """Whether a file of the listing holds any of the words. Only the answer is kept."""
        answers = self._mentions.setdefault(listed, {})
        if words not in answers:
            found = self._read.get(listed)
            content = found.content if isinstance(found, SourceFile) else self._files.peek(listed)
            answers[words] = any(word.encode() in content for word in words)
        return answers[words]

    def exists(self, path: str) -> bool:
        return self.file(path) is not None or self._read[path] is not None

    def may_hold(self, path: str) -> bool:
        """Whether a file would be seen, if there were one at this path."""
        try:
            self._files.locate(path)
        except PathNotAllowed:
            return False
        return True

    def problem(self, path: str) -> Diagnostic | None:
        """Why the file can't be read or compiled, if it exists and can't."""
        if file := self.file(path):
            return _syntax_problem(path, file.text)
        found = self._read[path]
        return found if isinstance(found, Diagnostic) else None

    def forget(self, paths: frozenset[str] | None) -> None:
        """Drop these files, or all of them, so that they are read again when next asked for."""
        known = set(self._listing.files if self._listing else ())
        self._linked.update(self._listing.links if self._listing else ())
        if paths is None or any(
            (path in known) != (self._files.root / path).exists() for path in paths
        ):
            self._listing = None
        for kept in (self._read, self._mentions):
            for path in list(kept) if paths is None else paths | self._linked:
                kept.pop(path, None)

    def _load(self, path: str) -> SourceFile | Diagnostic | None:
        try:
            file = self._files.find(path)
            if self._files.real_path(path) != path:
                self._linked.add(path)
            return file if file and file.text is not None else None
        except PathNotAllowed:
            return None
        except Refused as refusal:
            return refusal.diagnostic()


@lru_cache(maxsize=512)
def _syntax_problem(path: str, text: str) -> Diagnostic | None:
    try:
        check_syntax(path, text)
    except BadSyntax as error:
        return error.diagnostic()
    return None
