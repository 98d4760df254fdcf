"""What runs inside a bundle. It is copied there with its imports, so evalkit need not be."""

import os
import sys
from pathlib import Path

from google.adk.apps import App
from google.adk.plugins import BasePlugin

from evalkit.deploy.rows import LocalRows
from evalkit.export.recipe import Recipe

ROWS = Path(".adk", "rows.jsonl")
"""`adk deploy` never uploads `.adk`."""


def serve(folder: Path) -> App:
    """The app of a bundle, with its analytics."""
    recipe = Recipe.read(folder)
    return recipe.app(folder, _analytics(folder, recipe))


def _analytics(folder: Path, recipe: Recipe) -> BasePlugin:
    # `adk deploy` sets the project in the image that it builds.
    project, file = os.environ.get("GOOGLE_CLOUD_PROJECT"), os.environ.get("EVALKIT_ROWS")
    if file or not project:
        path = Path(file).expanduser().absolute() if file else folder / ROWS
        print(f"Recording analytics rows in {path}", file=sys.stderr)
        return LocalRows(path)
    from google.adk.plugins.bigquery_agent_analytics_plugin import BigQueryAgentAnalyticsPlugin

    dataset = recipe.config["dataset"]
    print(f"Recording analytics rows in BigQuery, in {project}.{dataset}", file=sys.stderr)
    return BigQueryAgentAnalyticsPlugin(project, dataset, location=recipe.config["location"])
