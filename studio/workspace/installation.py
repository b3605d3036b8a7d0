"""Where this copy of Studio came from. No package index carries its name."""

import json
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

DISTRIBUTION = "flow-eval-studio"


@dataclass(frozen=True, slots=True)
class Origin:
    url: str
    """Of a checkout, a wheel or a repository. It holds no credential."""

    @property
    def path(self) -> Path | None:
        url = urlsplit(self.url)
        return Path(url2pathname(url.path)) if url.scheme == "file" and not url.fragment else None

    def requirement(self, extra: str) -> str:
        """A direct reference, for which an installer asks no index."""
        # The pip that comes with Python 3.11 refuses a repository's URL that has no host.
        url = self.url.replace("+file:///", "+file://localhost/", 1)
        return f"{DISTRIBUTION}[{extra}] @ {url}"

    def pip_argument(self, extra: str | None = None) -> str:
        if extra is None:
            return str(self.path or self.url)
        return f"{self.path}[{extra}]" if self.path else self.requirement(extra)


def our_origin() -> Origin | None:
    """None if the installer kept no record, or the file that it names is gone."""
    try:
        record = metadata.distribution(DISTRIBUTION).read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        record = None
    if record is None:
        checkout = Path(__file__).parents[2]
        return Origin(checkout.as_uri()) if (checkout / "pyproject.toml").is_file() else None
    origin = recorded_origin(record)
    return None if origin.path and not origin.path.exists() else origin


def recorded_origin(record: str) -> Origin:
    """Read the text of a `direct_url.json`."""
    stated = json.loads(record)
    url = _without_credentials(stated["url"])
    if vcs := stated.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if folder := stated.get("subdirectory"):
        url += f"#subdirectory={folder}"
    return Origin(url)


def _without_credentials(url: str) -> str:
    parts = urlsplit(url)
    # Over SSH the user, such as git@, is part of the address. Elsewhere it may be a token.
    user = f"{parts.username}@" if parts.scheme == "ssh" and parts.username else ""
    return f"{parts.scheme}://{user}{parts.netloc.rpartition('@')[2]}{parts.path}"
