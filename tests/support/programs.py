import os

import pytest


def need(present, reason):
    """Skips a test that cannot run here, except in CI, where nothing may be skipped."""
    if not present:
        (pytest.fail if os.environ.get("EVALKIT_TEST_EVERYTHING") else pytest.skip)(reason)
