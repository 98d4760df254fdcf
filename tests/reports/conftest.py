import pytest


@pytest.fixture
def open_report(browse):
    """Opens a run folder's page, and fails the test if that logs an error or asks for anything."""
    visits = []

    def open_page(folder, **options):
        visits.append(browse((folder / "report.html").as_uri(), **options))
        return visits[-1].page

    yield open_page
    assert [(each.errors, each.refused) for each in visits] == [([], [])] * len(visits)
