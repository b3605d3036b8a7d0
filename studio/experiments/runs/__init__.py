"""Running cases through a flow, scoring what it did, and keeping the results."""
