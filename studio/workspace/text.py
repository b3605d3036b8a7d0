"""Between a file's bytes and the LF text that editors and the graph reader work on."""

import io
import tokenize
from codecs import BOM_UTF8
from collections import Counter
from difflib import SequenceMatcher

from studio.workspace.errors import BadEncoding


def decode(path: str, content: bytes) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(content), _encoding(path, content)).read()
    except (SyntaxError, UnicodeError, LookupError) as error:
        raise BadEncoding(f"{path} can't be read: {error}. Save it as UTF-8.", file=path) from None


def encode(path: str, text: str, like: bytes) -> bytes:
    """Give `text` the BOM and line ends of `like`, and the encoding that it declares."""
    text = io.StringIO(text.removeprefix("\ufeff"), newline=None).read()
    bom = BOM_UTF8 if like.startswith(BOM_UTF8) else b""
    try:
        body = text.encode(_encoding(path, text.encode()))
    except UnicodeEncodeError as error:
        raise BadEncoding(
            f"{text[error.start]!r} can't be written in the file's encoding, {error.encoding}.",
            file=path,
            line=text.count("\n", 0, error.start) + 1,
        ) from None
    except (SyntaxError, LookupError) as error:
        raise BadEncoding(f"{path} can't be written: {error}.", file=path, line=1) from None
    return bom + _with_line_ends(body, like.removeprefix(bom))


def _encoding(path: str, content: bytes) -> str:
    if path.lower().endswith(".py"):
        return tokenize.detect_encoding(io.BytesIO(content).readline)[0]
    return "utf-8-sig" if content.startswith(BOM_UTF8) else "utf-8"


def _with_line_ends(body: bytes, old: bytes) -> bytes:
    """Each kept or rewritten line keeps its own end; an added one takes the commonest."""
    old_lines = old.splitlines()
    old_ends = [line[len(line.rstrip(b"\r\n")) :] for line in old.splitlines(keepends=True)]
    counts = Counter(filter(None, old_ends))
    usual = counts.most_common(1)[0][0] if counts else b"\n"
    if len(counts) < 2:
        return body.replace(b"\n", usual)
    *lines, last = body.split(b"\n")
    ends = [usual] * len(lines)
    for _, i1, i2, j1, j2 in SequenceMatcher(None, old_lines, lines).get_opcodes():
        for i, j in zip(range(i1, i2), range(j1, j2), strict=False):
            ends[j] = old_ends[i] or usual
    return b"".join(line + end for line, end in zip(lines, ends, strict=True)) + last
