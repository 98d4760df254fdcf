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

_LIBRARY_LOGGERS = (
    "google_adk", "google_genai", "google", "a2a", "mcp", "opentelemetry",
    "LiteLLM", "LiteLLM Router", "LiteLLM Proxy", "litellm", "openai", "anthropic",
    "mlflow", "alembic", "sqlalchemy", "HYDRA", "hydra", "ray", "absl", "dotenv",
    "asyncio", "aiohttp", "httpx", "httpcore", "urllib3", "uvicorn", "py.warnings",
)  # fmt: skip


def stay_offline() -> None:
    """Must run before the libraries are imported. What the user has set stands."""
    for name, value in OFFLINE.items():
        os.environ.setdefault(name, value)


def hush() -> None:
    """For processes that evalkit owns. `EVALKIT_DEBUG=1` lets the libraries speak.

    The user's own loggers are left alone.
    """
    if os.environ.get("EVALKIT_DEBUG"):
        logging.basicConfig(level=logging.INFO)
        return
    os.environ.setdefault("MLFLOW_CONFIGURE_LOGGING", "false")  # or it sets its level on import
    for name in _LIBRARY_LOGGERS:
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    # ADK writes a few records straight to the root logger.
    logging.getLogger().addFilter(lambda record: "site-packages" not in record.pathname)
    # Libraries reset the filters as they are imported, so the display is what gets switched off.
    warnings.showwarning = lambda *args, **kwargs: None
