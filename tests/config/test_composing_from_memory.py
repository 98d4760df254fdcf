"""The other tests' short cut through Hydra gives what Hydra does."""

import hydra

from evalkit._util.errors import BadInput
from evalkit.config import compose
from support.composing import compose_from_memory


def render(line):
    try:
        return compose.render(line.split(), None)
    except BadInput as error:
        return str(error)


def test_the_same_configs_and_errors(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [
        "world=bank repeats=3 +gate.tolerance.slips=1",
        "world=bank",
        "judge.rubric.threshold=0.5 judge=[checker,rubric] loop=gepa cases=[p1,p2] ~seed",
        "experiment=optimize_proxy model=gemini model.name=${default_model} loop.budget=9",
        "world=bank repeets=3",
        "world=bnak",
        "repeats=1,2",
    ]
    assert hydra.compose is not compose_from_memory
    by_hydra = list(map(render, lines))

    monkeypatch.setattr(hydra, "compose", compose_from_memory)

    assert list(map(render, lines)) == by_hydra
