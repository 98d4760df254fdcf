"""The bundled sources of production rows."""

from evalkit.core.hooks import hookimpl
from evalkit.core.source import Source
from evalkit_plugins.sources.bigquery import BigQuery
from evalkit_plugins.sources.file import File
from evalkit_plugins.sources.sessions import Sessions


@hookimpl
def evalkit_sources() -> list[type[Source]]:
    return [BigQuery, File, Sessions]
