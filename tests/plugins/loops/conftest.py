import pytest

from support.school import School


@pytest.fixture
def school(evalkit, server):
    return School(evalkit, server)


@pytest.fixture(params=["gepa", "workflow"])
def loop(request):
    return f"loop={request.param}"
