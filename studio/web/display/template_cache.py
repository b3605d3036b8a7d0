"""Compiled templates, kept between starts: compiling is most of what the first page costs."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

import jinja2
from jinja2.bccache import Bucket


class TemplateCache(jinja2.FileSystemBytecodeCache):
    """In Jinja's own temporary folder, which it checks is this user's alone.

    `configured_in` is the file that sets the environment's options, which shape the code too.
    """

    def __init__(self, configured_in: Path) -> None:
        # Jinja would refuse a link too, but only after changing the mode of what it leads to.
        if Path(tempfile.gettempdir(), f"_jinja2-cache-{os.getuid()}").is_symlink():
            raise RuntimeError("The folder for compiled templates is a link.")
        super().__init__(pattern="studio-%s.cache")
        self._settings = jinja2.__version__ + configured_in.read_text(encoding="utf-8")

    def get_source_checksum(self, source: str) -> str:
        return super().get_source_checksum(self._settings + source)

    def load_bytecode(self, bucket: Bucket) -> None:
        try:
            super().load_bytecode(bucket)
        except Exception:  # Unpickling a damaged file may raise anything.
            bucket.reset()

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):  # The disk is full, or the folder was cleared away.
            super().dump_bytecode(bucket)
