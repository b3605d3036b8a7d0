"""Saving a file as the editor does, and reading what history kept."""

from studio.workspace.writing import history
from studio.workspace.writing.saving import save_text


def save(project, path, text):
    return save_text(
        project, path, text, project.files.read(path).checksum, history.Cause("a test")
    )


def versions(project):
    return [history.read_version(project, v.id)[1].content for v in history.list_versions(project)]
