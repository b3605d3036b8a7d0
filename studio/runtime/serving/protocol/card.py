"""The card as it is served: what its author left out is filled in."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from a2a import types as a2a
from a2a.server.request_handlers.response_helpers import agent_card_to_dict
from google.protobuf.json_format import ParseDict, ParseError

_VERSIONS = ("1.0", "0.3")
_MODES = ("text/plain", "application/json")
_BEARER = "bearer"


class Card:
    def __init__(self, given: a2a.AgentCard | Mapping[str, Any], *, has_token: bool) -> None:
        card = self._card = _read(given)
        _require_served(card)
        self.url = next((each.url for each in card.supported_interfaces if each.url), None)
        """Where callers reach the agent, if the card says."""
        if not card.capabilities.HasField("streaming"):
            card.capabilities.streaming = True
        self.streams = card.capabilities.streaming
        _fill_in(card)
        if has_token:
            card.security_schemes[_BEARER].http_auth_security_scheme.scheme = "Bearer"
            if not any(_BEARER in each.schemes for each in card.security_requirements):
                card.security_requirements.add().schemes[_BEARER].SetInParent()

    def as_json(self, reached_at: str) -> dict[str, Any]:
        """One document that clients of both versions can read."""
        card = deepcopy(self._card)
        del card.supported_interfaces[:]
        for version in _VERSIONS:
            card.supported_interfaces.add(
                url=self.url or reached_at, protocol_binding="JSONRPC", protocol_version=version
            )
        return agent_card_to_dict(card)


def _read(given: a2a.AgentCard | Mapping[str, Any]) -> a2a.AgentCard:
    if isinstance(given, a2a.AgentCard):
        return deepcopy(given)
    try:
        card: a2a.AgentCard = ParseDict(dict(given), a2a.AgentCard())
    except ParseError as error:
        raise ValueError(f"The card is not an A2A 1.0 agent card: {error}") from None
    return card


def _require_served(card: a2a.AgentCard) -> None:
    interfaces = card.supported_interfaces
    promises = {
        "push notifications": card.capabilities.push_notifications,
        "an extended card": card.capabilities.extended_agent_card,
        "signatures": bool(card.signatures),
        "a binding other than JSONRPC": any(
            each.protocol_binding not in ("", "JSONRPC") for each in interfaces
        ),
        "several URLs": len({each.url for each in interfaces}) > 1,
        "a URL that doesn't start with http:// or https://": any(
            each.url and not each.url.startswith(("http://", "https://")) for each in interfaces
        ),
    }
    for promise, made in promises.items():
        if made:
            raise ValueError(f"The card has {promise}, which this server doesn't offer.")


def _fill_in(card: a2a.AgentCard) -> None:
    card.description = card.description or card.name
    card.version = card.version or "0.1.0"
    for modes in (card.default_input_modes, card.default_output_modes):
        if not modes:
            modes.extend(_MODES)
    if not card.skills:
        card.skills.add(name=card.name, description=card.description)
    for skill in card.skills:
        skill.name = skill.name or skill.id or card.name
        skill.id = skill.id or skill.name
        skill.description = skill.description or skill.name
        if not skill.tags:
            skill.tags.append(skill.name)
