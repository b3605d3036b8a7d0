import hashlib

import pytest

from tests.support.projects import POLICY, write_files

FILE = "/api/files/app/evaluation.py"


def etag(content):
    return f'"{hashlib.sha256(content).hexdigest()}"'


def test_text_travels_as_utf8_with_lf_and_is_saved_as_the_file_was(client, root):
    def on_disk(text):
        return text.replace("\n", "\r\n").encode("cp949")

    before, after = (f"# coding: cp949\nword = '{word}'\n" for word in ("환불", "반품"))
    write_files(root, {"한 글.py": on_disk(before)})
    read = client.get("/api/files/한 글.py")
    assert (read.content, read.headers["etag"]) == (before.encode(), etag(on_disk(before)))
    saved = client.put(read.url, content=after, headers={"If-Match": read.headers["etag"]})
    assert (saved.status_code, saved.headers["etag"]) == (200, etag(on_disk(after)))
    assert (root / "한 글.py").read_bytes() == on_disk(after)


@pytest.mark.parametrize(
    ("content", "headers", "status", "code"),
    [
        ("a = 1\n", {}, 428, "checksum_required"),
        ("a = 1\n", {"If-Match": etag(b"other")}, 412, "conflict"),
        ("a = 1\n", {"If-Match": "*"}, 428, "checksum_required"),
        ("a = 1\n", {"If-Match": '""'}, 412, "conflict"),
        ("a = 1\n", {"If-None-Match": "*"}, 412, "conflict"),
        ("a = (\n", {"If-Match": etag(POLICY.encode())}, 422, "syntax_error"),
        (b"\xff", {"If-Match": etag(POLICY.encode())}, 422, "bad_encoding"),
        pytest.param(
            "#" * (2**21 + 1), {"If-Match": etag(POLICY.encode())}, 413, "too_large", id="big"
        ),
    ],
)
def test_a_refused_save_leaves_the_disk_alone(client, root, content, headers, status, code):
    reply = client.put(FILE, content=content, headers=headers)
    assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)
    assert (root / "app/evaluation.py").read_text() == POLICY


def test_a_new_file_is_asked_for_as_such(client, root):
    reply = client.put("/api/files/prompts/a.md", content="Hi", headers={"If-None-Match": "*"})
    assert (reply.status_code, (root / "prompts/a.md").read_text()) == (201, "Hi")


@pytest.mark.parametrize(
    "path", [".env", "%2e%2e/outside.py", "app%2f..%2f..%2foutside.py", "link.py"]
)
def test_nothing_hidden_or_outside_is_read_or_written(client, root, path):
    write_files(root, {".env": "secret", "../outside.py": "secret"})
    (root / "link.py").symlink_to("../outside.py")
    address = f"/api/files/{path}"
    assert client.get(address).status_code == 403
    assert (
        client.put(address, content="x", headers={"If-Match": etag(b"secret")}).status_code == 403
    )
    assert (root / ".env").read_text() == (root / "../outside.py").read_text() == "secret"


def test_a_missing_file_is_not_found(client):
    for path in ("/api/files/nowhere.py", "/api/nowhere"):
        reply = client.get(path)
        assert (reply.status_code, reply.json()["error"]["code"]) == (404, "not_found")
