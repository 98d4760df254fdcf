"""Stops libraries from calling home, and from talking over evalkit."""

import logging
import os
import warnings

OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_AGENT_HINT": "1",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "RAY_USAGE_STATS_ENABLED": "0",
}


def stay_offline() -> None:
    """Must run before the libraries are imported. What the user has set stands."""
    for name, value in OFFLINE.items():
        os.environ.setdefault(name, value)


def hush() -> None:
    """For processes that evalkit owns. `EVALKIT_DEBUG=1` lets the libraries speak."""
    if os.environ.get("EVALKIT_DEBUG"):
        logging.basicConfig(level=logging.INFO)
        return
    logging.disable(logging.CRITICAL)
    # Libraries reset the filters as they are imported, so the display is what gets switched off.
    warnings.showwarning = lambda *args, **kwargs: None
