"""Runs and caches that hold images still open. Never change the archive.

`inline` is as the first release wrote them, and `files` has them under `attachments/`.
"""

import shutil
from pathlib import Path

import pytest

from evalkit.adk.models.cache import ReplyCache
from evalkit.evalsets import read_cases
from evalkit.store.folder import RunFolder


@pytest.fixture(params=["inline", "files"])
def runs(request, evalkit):
    shutil.unpack_archive(Path(__file__).with_name("attachments-1.zip"), evalkit.folder)
    return Path(request.param)


def test_a_run_has_its_image_whole(evalkit, runs):
    history = RunFolder(runs / "exam").history()
    cases = [attempt.case for attempt in history.attempts(history.main)]
    assert cases == read_cases(Path("exam.evalset.json")) * 2
    assert evalkit("task=rejudge", f"run={runs}/exam").report["counts"]["passed"] == 2


def test_cached_replies_have_their_image(runs):
    cache = ReplyCache(runs / "cache", replay=True)
    replies = [cache.get(path.stem) for path in cache.folder.glob("??/*.json")]
    images = [reply.content.parts[1].inline_data.data for [reply] in replies]
    assert [(image[:4], len(image)) for image in images] == [(b"\x89PNG", 3504)] * 2
