"""The short way to an agent card."""

from collections.abc import Mapping, Sequence
from typing import Any


def agent_card(
    name: str,
    description: str = "",
    *,
    version: str = "0.1.0",
    url: str | None = None,
    streaming: bool = True,
    skills: Sequence[Mapping[str, Any]] = (),
) -> dict[str, Any]:
    """A card as JSON. Without `url`, each caller is given the address that it came to."""
    return {
        "name": name,
        "description": description,
        "version": version,
        "supportedInterfaces": [{"url": url}] if url else [],
        "capabilities": {"streaming": streaming},
        "skills": [dict(skill) for skill in skills],
    }


def card_name(card: object) -> str:
    """Check a card as far as is possible without a2a-sdk."""
    if isinstance(card, Mapping):
        name = card.get("name")
    elif hasattr(card, "supported_interfaces"):
        name = getattr(card, "name", None)
    else:
        raise TypeError(
            "card must be an a2a.types.AgentCard, or come from agent_card(name, description), "
            f"not be {type(card).__module__}.{type(card).__name__}."
        )
    if not isinstance(name, str) or not name.strip():
        raise ValueError("The card needs a name.")
    return name
