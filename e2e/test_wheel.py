import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from playwright.sync_api import expect

from e2e.servers import started_afresh

CHECKOUT = Path(__file__).parents[1]
SOURCES = ("graph_ir", "studio", "static", "templates")


def test_the_wheel_alone_opens_and_runs_the_demo(open_studio, tmp_path, monkeypatch):
    source, installed = tmp_path / "source", tmp_path / "installed"
    built = shutil.ignore_patterns("node_modules", "dist", "__pycache__")
    for folder in SOURCES:
        shutil.copytree(CHECKOUT / folder, source / folder, ignore=built)
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / file, source)
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(installed)
    shutil.rmtree(source)
    assert "htmx.org" in (installed / "studio/web/static/LICENSES.txt").read_text()

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(installed))
    found = subprocess.check_output(
        [sys.executable, "-c", "import studio; print(studio)"], text=True
    )
    assert str(installed) in found
    studio = open_studio(start=started_afresh)
    assert (installed / "studio/experiments/cases/case.v1.schema.json").is_file()
    assert len(list(studio.root.glob("cases/*/*.json"))) == 32
    studio.run("How long does a refund take?")
    expect(studio.node("answer").locator(".figure.passed")).to_have_count(2)
