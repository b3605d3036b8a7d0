"""A2A on the wire. Only this folder imports a2a-sdk, after `require_sdk()`."""
