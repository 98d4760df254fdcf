from contextlib import ExitStack

import pytest

from support.browser import chromium, find_chromium, visit


@pytest.fixture
def browse():
    """Opens a URL. Playwright holds the thread's event loop, so run evalkit before calling this."""
    program = find_chromium()
    with ExitStack() as stack:
        browsers = []

        def open_page(url, **options):
            if not browsers:
                browsers.append(stack.enter_context(chromium(program)))
            return stack.enter_context(visit(browsers[0], url, **options))

        yield open_page


@pytest.fixture
def open_report(browse):
    """Opens a run folder's page, and fails the test if that logs an error or asks for anything."""
    visits = []

    def open_page(folder, **options):
        visits.append(browse((folder / "report.html").as_uri(), **options))
        return visits[-1].page

    yield open_page
    assert [(each.errors, each.refused) for each in visits] == [([], [])] * len(visits)
