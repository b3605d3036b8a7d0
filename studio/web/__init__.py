"""The editor's server. A route parses a request, calls one service and renders."""
