"""What each journey's server would otherwise load for itself, for two seconds a time."""

import gc

import alembic.command  # noqa: F401

import studio.cli.app
import studio.web.server  # noqa: F401
from studio.web.rendering import _templates

for name in _templates.list_templates():
    _templates.get_template(name)
gc.freeze()
