"""What the server leaves until after its first page, and what it keeps for its next start."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from jinja2 import DictLoader, Environment

from studio.web import warming
from studio.web.display.rendering import _templates, template_names
from studio.web.display.template_cache import TemplateCache
from tests.support.waiting import eventually


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "settings.py").write_text("autoescape = False")
    return tmp_path / "settings.py"


def rendered(cache, source="{{ text }}", **options):
    templates = Environment(loader=DictLoader({"page": source}), bytecode_cache=cache, **options)
    return templates.get_template("page").render(text="<b>")


def test_the_next_start_compiles_no_template(settings, monkeypatch):
    assert rendered(TemplateCache(settings)) == "<b>"
    monkeypatch.delattr(Environment, "compile")
    assert rendered(TemplateCache(settings)) == "<b>"


def test_a_kept_template_is_not_used_once_it_or_its_settings_change(settings):
    assert rendered(TemplateCache(settings)) == "<b>"
    assert rendered(TemplateCache(settings), "{{ text }}!") == "<b>!"
    settings.write_text("autoescape = True")
    assert rendered(TemplateCache(settings), "{{ text }}!", autoescape=True) == "&lt;b&gt;!"


def test_a_page_is_rendered_though_its_template_cannot_be_kept(settings):
    cache = TemplateCache(settings)
    shutil.rmtree(cache.directory)
    assert rendered(cache) == "<b>"


def test_a_kept_template_that_is_cut_short_is_compiled_again(settings):
    rendered(cache := TemplateCache(settings))
    (kept,) = Path(cache.directory).iterdir()
    whole = kept.read_bytes()
    for size in range(0, 80, 5):
        kept.write_bytes(whole[:size])
        assert rendered(cache) == "<b>"


def test_a_link_in_place_of_the_folder_is_neither_used_nor_changed(settings, tmp_path):
    (other := tmp_path / "other").mkdir()
    other.chmod(0o755)
    (tmp_path / f"_jinja2-cache-{os.getuid()}").symlink_to(other)
    with pytest.raises(RuntimeError):
        TemplateCache(settings)
    assert other.stat().st_mode & 0o777 == 0o755


def test_the_server_starts_without_the_libraries_that_only_some_clicks_need():
    script = "import sys, studio.web.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"libcst", "alembic", "jsonschema", "jedi", "langgraph", "openai"}.isdisjoint(loaded)


def test_every_template_is_loaded_before_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(warming, "PAUSE_SECONDS", 0)
    with warming.warming_up():
        eventually(lambda: {name for _, name in _templates.cache.keys()} >= set(template_names()))  # noqa: SIM118
    assert "libcst" in sys.modules
