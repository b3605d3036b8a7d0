"""The libraries that each kind of store needs beyond the plain install."""

from importlib import import_module

from studio.runtime.durable.errors import StoreError

_LIBRARIES = {
    "serve": '"langgraph-checkpoint>=4.1,<5" "langgraph-checkpoint-sqlite>=3.0,<4"',
    "postgres": '"langgraph-checkpoint-postgres>=3.0,<4" "psycopg[binary]>=3.2,<4"',
}


def require_extra(extra: str, module: str) -> None:
    try:
        import_module(module)
    except ImportError:
        # By the libraries' own names, as flow-eval-studio is on no package index.
        raise StoreError(
            f"This database needs the libraries of the `{extra}` extra. "
            f"Install them with: python -m pip install {_LIBRARIES[extra]}"
        ) from None
