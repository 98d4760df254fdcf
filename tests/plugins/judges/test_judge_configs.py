import pytest
import yaml

from evalkit_plugins.judges import evalkit_judges
from support.command import ROOT

GROUP = ROOT / "conf" / "judge"


@pytest.mark.parametrize(
    "judge", [each for each in evalkit_judges() if not each.members], ids=lambda judge: judge.name
)
def test_the_config_file_shows_the_summary_and_every_default(judge):
    text = (GROUP / f"{judge.name}.yaml").read_text(encoding="utf-8")
    assert text.startswith(f"# {judge.summary()}\n")
    [(name, shown)] = yaml.safe_load(text).items()
    assert (name, set(shown)) == (judge.name, set(judge.Options.model_fields))
    assert judge.Options(**shown) == judge.Options()
