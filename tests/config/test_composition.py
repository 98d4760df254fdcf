"""evalkit composes with Hydra, beside a caller that may use Hydra too."""

from concurrent.futures import ThreadPoolExecutor

import hydra
import pytest
from hydra import version
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra

from evalkit import BadInput
from evalkit.cli.api import settings_for
from evalkit.parts.registry import installed


@pytest.fixture
def experiments(tmp_path, monkeypatch):
    """A plugin's folder of experiments."""
    monkeypatch.setattr(installed(), "config_dirs", [tmp_path])
    (tmp_path / "experiment").mkdir()
    return tmp_path / "experiment"


def write(path, text):
    path.write_text(f"# @package _global_\n{text}\n")


def seed():
    return settings_for(experiment="mine").seed


def test_a_config_that_changes_is_read_again(experiments):
    for number in (1, 2):
        write(experiments / "mine.yaml", f"seed: {number}")
        assert seed() == number


def test_an_experiment_may_set_hydra_up_and_is_checked_by_it(experiments):
    write(experiments / "mine.yaml", "defaults: [override /hydra/launcher: joblib]\nseed: 1")
    assert seed() == 1
    write(experiments / "mine.yaml", "hydra: {verbos: true}")
    with pytest.raises(BadInput, match="verbos"):
        seed()


def test_a_callers_hydra_is_left_as_it_was(experiments, tmp_path, monkeypatch):
    write(experiments / "mine.yaml", "seed: 1")
    monkeypatch.setitem(ConfigStore.instance().repo, "judge", {})
    ConfigStore.instance().store("theirs", {"robe": "black"}, "judge")
    (own := tmp_path / "own").mkdir()

    with hydra.initialize_config_dir(str(own), job_name="court", version_base="1.2"):
        assert seed() == 1

        config = hydra.compose(overrides=["+judge=theirs"], return_hydra_config=True)
        assert (config.judge.robe, config.hydra.job.name) == ("black", "court")
        assert str(version.getbase()) == "1.2"
    with hydra.initialize_config_dir(str(own), version_base="1.3"):
        offered = GlobalHydra.instance().config_loader().get_group_options
        assert [offered(each) for each in ("judge", "coach", "experiment")] == [["theirs"], [], []]


def test_threads_compose_at_once():
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda number: settings_for(seed=number, coach="gemini").seed, range(4))

    assert list(found) == [0, 1, 2, 3]
