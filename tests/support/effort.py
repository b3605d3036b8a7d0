"""How hard the fault tests try. `scripts/test thorough` sets TEST_THOROUGH."""

import os


def effort(quick, thorough):
    return thorough if os.environ.get("TEST_THOROUGH") else quick
