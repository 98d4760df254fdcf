"""The critical cases that failed, and the pass rate of each tag."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from evalkit._util.digest import digest
from evalkit.reports.html.markup import render
from evalkit.stats.tags import TagSummary

MOST_TAGS = 200


def critical(failures: Sequence[str]) -> Markup:
    return render("critical.html", failures=failures) if failures else Markup()


def section(summaries: Mapping[str, TagSummary]) -> Markup:
    if not (tags := list(summaries.items())):
        return Markup()
    more = len(tags) > MOST_TAGS
    return render("tags.html", tags=tags[:MOST_TAGS], more_tags=more, filter_key=filter_key)


def filter_key(tag: str) -> str:
    """What the page's script knows a tag by, since a tag may hold spaces or be called "failed"."""
    return f"tag-{digest(tag.casefold())}"
