import os
import threading

import pytest

from studio.runtime.settings_files import MAX_BYTES, UnreadableFile, parse_toml, read_dotenv

CLEAN = "# The judge\nMODEL=qwen3\nSHOP=Café Nord\n"
READ = {"MODEL": "qwen3", "SHOP": "Café Nord"}
SAVED = {
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "export": "export MODEL=qwen3\n\f\n\texport SHOP\t=\tCafé Nord  # ours\n",
    "quotes": "MODEL='qwen3'\nSHOP=\"Café Nord\"\n",
    "references": "MODEL=qwen\nMODEL=${MODEL}3\nSHOP=${NO_SUCH_NAME:-Café} Nord\n",
    "at the limit": CLEAN + "#" * (MAX_BYTES - len(CLEAN.encode())),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_dotenv_file_as_people_save_it_reads_like_a_clean_one(tmp_path, name):
    (tmp_path / ".env").write_bytes(SAVED[name].encode())
    assert read_dotenv(tmp_path / ".env") == READ


@pytest.mark.parametrize(
    "content", [CLEAN.encode("utf-16"), CLEAN.encode("cp1252"), "A=b".encode("utf-16-le")]
)
def test_a_dotenv_file_in_another_encoding_is_refused(tmp_path, content):
    (tmp_path / ".env").write_bytes(content)
    with pytest.raises(UnreadableFile, match="as UTF-8"):
        read_dotenv(tmp_path / ".env")


def test_a_pipe_named_dotenv_is_read_and_a_folder_is_not(tmp_path):
    os.mkfifo(pipe := tmp_path / ".env")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert (read_dotenv(pipe), read_dotenv(tmp_path)) == (READ, {})


@pytest.mark.parametrize(
    "toml",
    [
        lambda levels: "a." * (levels - 1) + "a = 1",
        lambda levels: "[" + "a." * (levels - 2) + "a]",
        lambda levels: "a = " + "[" * (levels - 1) + "]" * (levels - 1),
    ],
    ids=["key", "header", "lists"],
)
def test_toml_may_nest_64_levels(toml):
    assert list(parse_toml(toml(64))) == ["a"]
    with pytest.raises(ValueError, match="64 levels"):
        parse_toml(toml(65))


def test_full_stops_in_a_text_are_no_nesting():
    text = "Be brief, and kind. " * 100 + "." * 100
    assert parse_toml(f'a = """\n{text}"""') == {"a": text}
