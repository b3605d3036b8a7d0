import hashlib

import pytest

from studio.playground.places import file_digests, text_digest

MIB = 2**20


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xef\xbb\xbfa\r\nb\r",
        b"a" * (MIB - 1) + b"\r\nb",
        b"a" * (MIB - 2) + b"\r\r\r\n",
        b"a" * MIB + b"\xef\xbb\xbf",
    ],
    ids=["empty", "from Windows", "CRLF across pieces", "CRs across pieces", "a later BOM"],
)
def test_a_file_read_in_pieces_has_the_digests_of_the_whole(tmp_path, content):
    (path := tmp_path / "data.csv").write_bytes(content)
    assert file_digests(path) == (hashlib.sha256(content).hexdigest(), text_digest(content))
