"""What runs inside a bundle. It is copied there with its imports, so evalkit need not be."""

import os
import sys
from pathlib import Path

from google.adk.apps import App
from google.adk.plugins import BasePlugin

from evalkit.export.recipe import Recipe
from evalkit_plugins.deploy.rows import LocalRows

ROWS = Path(".adk", "rows.jsonl")
"""`adk deploy` never uploads `.adk`."""

LOCATION = "GOOGLE_CLOUD_LOCATION"
MULTI_REGIONS = ("global", "us", "eu")
"""Where Vertex serves Gemini 3."""


def serve(folder: Path) -> App:
    """The app of a bundle, with its analytics."""
    recipe = Recipe.read(folder)
    if location := recipe.config.get("model_location"):
        _call_models_in(location)
    return recipe.app(folder, _analytics(folder, recipe))


def _call_models_in(location: str) -> None:
    """`adk deploy` makes the instance's region the models' location too."""
    region = os.environ.get(LOCATION)
    if region in MULTI_REGIONS:
        return  # the user's own choice, since no instance runs there
    if region:
        # ADK looks here first for the instance's own region.
        os.environ.setdefault("GOOGLE_CLOUD_AGENT_ENGINE_LOCATION", region)
    os.environ[LOCATION] = location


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
