"""Bad input exits 2 before any model call, with the cause and the mend."""

import pytest
import yaml
from omegaconf import OmegaConf

from evalkit.config import groups
from evalkit.config.models import DEFAULT_MODEL, MODELS
from evalkit.config.settings import Settings
from evalkit.parts.registry import installed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["world=diner"], "Did you mean 'dinner'?"),
        (["judge=[checker,rubrik]"], "Did you mean 'rubric'?"),
        (["audit=cheker"], "Did you mean 'checker'?"),
        (["task=verfy"], "Did you mean 'verify'?"),
        (["model=gemeni"], "Did you mean 'gemini'?"),
        (["wrold=dinner"], "Did you mean 'world'?"),
        (["repeat=3"], "Did you mean 'repeats'?"),
        (["+repeat=3"], "Did you mean 'repeats'?"),
        (["judge.checker.treshold=1"], "Did you mean 'judge.checker.threshold'?"),
        (["world=bank", "judge.trajectory.match=EXCAT"], "Did you mean 'EXACT'?"),
        (["judge.trajectory.match=EXACT"], "an option of judge=trajectory"),
        (["model.name=x"], "model=gemini"),
        (["split=vall"], "Did you mean 'val'?"),
        (["repeats=0"], "repeats cannot be 0"),
        (["repeats=many"], "repeats cannot be 'many'"),
        (["judge.checker.threshold=90"], "judge.checker.threshold cannot be 90"),
        (["cases=p111"], "Unknown case 'p111'"),
        (["cases=p4"], "Add split=train"),
        (["cases=[]"], "empty list"),
        (["cases=p1,p2"], "Add -m to sweep"),
        (["instruction=carefull"], "Did you mean 'careful'?"),
        (["instruction=installed"], "Nothing is installed"),
        (["instruction=dossier/l'été (2).txt"], "dossier/l'été (2).txt is neither a file"),
        (["judge=trajectory"], "These do: "),
        (["judge=[]"], "No judge"),
        (["model=openai"], "Set model.name"),
        (["model=openai", "model.name=x"], "model.base_url"),
        (["model=openai", "model.name=x", "model.base_url=localhost:1"], "must be a URL"),
        (["resume=nowhere"], "neither a run folder nor"),
        (["world=dinner", "runs_dir=taken/runs"], "Set runs_dir to a writable place"),
        (["report.junit=taken/out.xml"], "Set report.junit to a writable place"),
        (["seed=${nothing}"], "nothing"),
        (["world=null"], "Choose from: bank"),
        (["~task"], "Choose from: "),
        (["run=x", "experiment=rewrite"], "Drop experiment="),
        (["cases=1.10"], "Unknown case '1.10'"),
        (["cases=[p1,007]"], "Unknown case '007'"),
        (["model=openai", "model.name=x", "model.base_url=http://a:[redacted]@b"], "again"),
        (["dinner"], "key=value"),
        (["--sweep"], "See --help"),
        (["-m", "judge=checker,ratng"], "Did you mean 'rating'?"),
    ],
)
def test_bad_input(evalkit, server, tmp_path, arguments, words):
    (tmp_path / "taken").write_text("a file")

    ran = evalkit(*arguments)

    assert ran.code == 2
    assert words in ran.out
    assert len(ran.out.splitlines()) <= 2
    assert server.requests == []
    assert list(tmp_path.glob("runs/*/run.json")) == []


@pytest.mark.parametrize("arguments", [["model=gemini"], ["judge=rubric", "grader=gemini"]])
def test_missing_credentials(evalkit, arguments):
    ran = evalkit(*arguments)

    assert ran.code == 2
    assert "GOOGLE_API_KEY" in ran.out


def test_vertex_without_a_project(evalkit, monkeypatch):
    monkeypatch.setenv("GOOGLE_GENAI_USE_ENTERPRISE", "true")

    ran = evalkit("world=dinner")

    assert ran.code == 2
    assert "GOOGLE_CLOUD_PROJECT" in ran.out


def test_a_users_own_config_folder_adds_choices(evalkit, tmp_path):
    (tmp_path / "mine/experiment").mkdir(parents=True)
    (tmp_path / "mine/experiment/small.yaml").write_text("# @package _global_\ncases: [p1, p2]\n")

    assert list(evalkit("--config-dir", "mine", "experiment=small").statuses) == ["p1", "p2"]


def test_a_yaml_key_given_twice_is_refused(evalkit, tmp_path):
    (tmp_path / "rubric.yaml").write_text("kind: Is kind.\nkind: Is brief.\n")

    ran = evalkit("judge=rubric", "judge.rubric.file=rubric.yaml")

    assert ran.code == 2
    assert "line 2 repeats 'kind'" in ran.out


def test_cfg_prints_the_composed_config(evalkit):
    config = yaml.safe_load(evalkit("--cfg", "job", "world=bank").out)

    assert list(config["judge"]) == ["trajectory", "checker"]


def _schemas():
    for kind, schema in MODELS.items():
        yield "model", kind, schema
    for group, offers in installed().offers.items():
        for name, offer in offers.items():
            if not getattr(offer.part, "members", None):  # whose config is made from theirs
                yield group, name, offer.part.Options


@pytest.mark.parametrize(("group", "name", "schema"), list(_schemas()))
def test_each_config_file_lists_its_schemas_defaults(group, name, schema):
    text = groups.files(group)[name].read_text("utf-8")
    tree = yaml.safe_load(text.replace("${default_model}", DEFAULT_MODEL))
    listed = tree.get(name, {}) if group in ("judge", "task") else tree.get(group, tree)
    defaults = dict.fromkeys(schema.model_fields) | schema.model_construct().model_dump(mode="json")

    if name == "trajectory":  # null in its file, so that judge=auto can give another default
        listed["args"] = schema(**listed).args
    assert listed | {"kind": name} == defaults | {"kind": name}


def test_the_root_config_lists_the_settings_defaults():
    listed = OmegaConf.to_container(OmegaConf.load(groups.CONF / "config.yaml"), resolve=True)
    defaults = Settings.model_construct().model_dump(mode="json")
    for key in ("defaults", "hydra", "runs_dir", "dry_run"):
        del listed[key]

    assert listed == {
        k: v for k, v in defaults.items() if k not in (*groups.GROUPS, *groups.MODEL_GROUPS)
    }
