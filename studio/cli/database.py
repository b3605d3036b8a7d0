"""`db upgrade`: the store of a served app."""

import typer

from studio.cli import output
from studio.cli.options import HERE, JsonOption, ProjectOption
from studio.workspace.errors import BadSettings

app = typer.Typer(
    name="db", help="The database of a served app's tasks and checkpoints.", no_args_is_help=True
)


@app.command()
def upgrade(project: ProjectOption = HERE, as_json: JsonOption = False) -> None:
    """Make or migrate the tables in STUDIO_DATABASE_URL, as the shell or .env sets it."""
    from studio.playground.reviews.sources import Unusable
    from studio.runtime.config import resolve_env_override
    from studio.runtime.durable import StoreError
    from studio.runtime.durable.location import DEFAULT_PATH, URL_VARIABLE, store_at

    with output.opened(project, None, as_json) as opened:
        try:
            place = resolve_env_override(URL_VARIABLE, None, source_file=opened.root / ".env")
        except (OSError, ValueError) as error:
            raise BadSettings(str(error)) from None
        try:
            place = place or str(opened.state_file(DEFAULT_PATH.name))
            store = store_at(place, URL_VARIABLE, opened.root)
            done = store.upgrade()
        except StoreError as error:
            raise Unusable(str(error)) from None
    if as_json:
        output.print_json({"database": store.name, "kind": store.kind, **done._asdict()})
    elif done.previous_version is None:
        output.say(f"Made the tables of version {done.version} in {store.name}.")
    elif done.changed:
        output.say(f"Upgraded {store.name}. It has version {done.version}.")
    else:
        output.say(f"No change: {store.name} already has version {done.version}.")
