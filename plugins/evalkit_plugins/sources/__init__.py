"""The bundled sources of production rows."""

from evalkit import Source, hookimpl
from evalkit_plugins.sources.bigquery import BigQuery
from evalkit_plugins.sources.file import File
from evalkit_plugins.sources.sessions import Sessions


@hookimpl
def evalkit_sources() -> list[type[Source]]:
    return [BigQuery, File, Sessions]
