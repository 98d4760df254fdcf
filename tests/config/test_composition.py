"""A process that composes many jobs gets for each what Hydra itself would, never an older one."""

import random

import hydra
import pytest
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from evalkit._util.errors import BadInput
from evalkit.config import compose, hydra_private
from evalkit.core.registry import installed

CHOICES = [[], ["world=bank", "judge=[checker,rubric]", "coach=gemini"], ["experiment=rewrite"]]
VALUES = ["seed=3", "limits={calls:5}", "+extra.key=[1,2]", "~limits.steps", "++repeats=${seed}"]


@pytest.fixture
def experiments(tmp_path, monkeypatch):
    """A plugin's folder of experiments."""
    monkeypatch.setattr(installed(), "config_dirs", [tmp_path])
    monkeypatch.setitem(ConfigStore.instance().repo, "experiment", {})
    (tmp_path / "experiment").mkdir()
    return tmp_path / "experiment"


def write(path, text):
    path.write_text(f"# @package _global_\n{text}\n")


def seed(choice="mine"):
    return compose.load([f"experiment={choice}"]).seed


@pytest.mark.parametrize("choices", CHOICES)
def test_a_job_is_what_hydra_composes_whatever_came_before(choices):
    rng = random.Random(0)
    with compose.session():
        for count in (len(VALUES), 2, 0):
            overrides = [*choices, *rng.sample(VALUES, count)]
            rng.shuffle(overrides)
            ours, hydras = hydra_private.compose(overrides), hydra.compose("config", overrides)

            assert OmegaConf.to_yaml(ours) == OmegaConf.to_yaml(hydras)


def test_the_same_choices_are_not_parsed_twice(monkeypatch):
    compose.load(["world=bank", "coach=gemini"])
    monkeypatch.delattr(OmegaConf, "load")

    assert compose.load(["world=bank", "seed=7", "coach=gemini"]).seed == 7


def test_a_config_that_changes_appears_or_goes_is_noticed(experiments):
    write(experiments / "mine.yaml", "seed: 1")
    assert seed() == 1
    write(experiments / "mine.yaml", "seed: 2")
    assert seed() == 2
    write(experiments / "mine.yaml", "defaults: [optional local: extra]")
    assert seed() == 0

    for stored in (3, 4):
        ConfigStore.instance().store("extra", {"seed": stored}, "experiment/local", "_global_")
        assert seed() == stored

    (experiments / "local").mkdir()
    write(experiments / "local/extra.yaml", "seed: 5")
    ConfigStore.instance().repo["experiment"].clear()
    assert seed() == 5
    (experiments / "local/extra.yaml").unlink()
    assert seed() == 0


@pytest.mark.parametrize("choice", ["mine", "${oc.env:PICK}"])
def test_a_choice_from_the_environment_follows_it(experiments, monkeypatch, choice):
    write(experiments / "mine.yaml", "defaults:\n  - /experiment@_global_: ${oc.env:PICK}")
    for number in (1, 2):
        write(experiments / f"seed{number}.yaml", f"seed: {number}")
        monkeypatch.setenv("PICK", f"seed{number}")

        assert seed(choice) == number


def test_an_experiment_may_set_hydra_up_and_is_checked_by_it(experiments):
    write(experiments / "mine.yaml", "defaults: [override /hydra/launcher: joblib]\nseed: 1")
    assert seed() == 1
    write(experiments / "mine.yaml", "hydra: {verbose: true}\nseed: 2")
    assert seed() == 2
    write(experiments / "mine.yaml", "hydra: {verbos: true}")
    with pytest.raises(BadInput, match="verbos"):
        seed()
