import json

import pytest

from evalkit import Exchange, Transcript
from evalkit_worlds.dinner.world import Dinner


@pytest.fixture(scope="session")
def dinner():
    return Dinner(Dinner.Options())


@pytest.fixture(scope="session")
def cases(dinner):
    return {case.id: case for split in ("train", "val", "test") for case in dinner.cases(split)}


@pytest.fixture(scope="session")
def booked():
    """Makes the transcript of an agent that booked this restaurant and time."""

    def transcript(restaurant, time):
        answer = json.dumps({"restaurant": restaurant, "time": time, "reason": "Why not."})
        return Transcript(turns=[Exchange(user="", response=answer)])

    return transcript
