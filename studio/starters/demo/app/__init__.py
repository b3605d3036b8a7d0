"""A shop's support flow."""
