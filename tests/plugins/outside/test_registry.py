import pytest

BRIEF = '''
from evalkit import Grade, Judge, hookimpl

class Brief(Judge):
    """The answer is short."""

    name = "brief"

    class Options(Judge.Options):
        most: int = 100_000

    async def grade(self, case, transcript):
        return Grade(score=len(transcript.response) <= self.options.most)

@hookimpl
def evalkit_judges():
    return [Brief]
'''
CONF = "@hookimpl\ndef evalkit_config_dir():\n    return 'no-conf'\n"


def test_a_part_with_no_yaml_gets_one_from_its_options(evalkit, plug_in):
    plug_in("acme", {"mine": "acme_plugin"}, BRIEF)
    assert "most: 100000" in evalkit("--cfg", "job", "judge=brief").out
    assert evalkit("judge=brief", "cases=p1").statuses == {"p1": "passed"}
    assert evalkit("judge=brief", "cases=p1", "judge.brief.most=3").statuses == {"p1": "failed"}
    assert evalkit("judge=brief", "judge.brief.most=few").code == 2


def test_a_comparison_heeds_the_counts_that_a_judge_guards_on_its_instance(evalkit, plug_in):
    guarding = BRIEF.replace(
        "        return Grade(score=len(transcript.response) <= self.options.most)",
        "        return Grade(score=1, counts={'spills': self.options.most})\n"
        "    def __init__(self, *given):\n"
        "        super().__init__(*given)\n"
        "        self.guarded = ['spills']",
    )
    plug_in("acme", {"mine": "acme_plugin"}, guarding)
    before, after = (evalkit("judge=brief", f"judge.brief.most={n}").folder for n in (0, 1))
    strict = "compare.fail_on_regression=true"
    ran = evalkit("task=compare", f"baseline={before}", f"run={after}", strict)
    assert ran.code == 1 and ran.report["compare"]["rows"][-1]["significant"] == "worse"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("import no_such_library\n" + BRIEF, "No module named 'no_such_library'"),
        ("raise SystemExit('no licence')\n" + BRIEF, "no licence"),
        (BRIEF + "def (", "SyntaxError"),
        (BRIEF.replace("evalkit_judges", "evalkit_judge"), "Did you mean 'evalkit_judges'?"),
        (BRIEF.replace("evalkit_judges()", "evalkit_judges(config)"), "{'config'}"),
        (BRIEF.replace("@hookimpl", ""), "lacks the decorator"),
        (BRIEF.replace('"brief"', '"checker"'), "judge=checker already comes from adk-evalkit"),
        (BRIEF.replace("[Brief]", "[Brief, Brief]"), "judge=brief already comes from acme"),
        (BRIEF.replace("[Brief]", "[Brief, int]"), "no subclass of evalkit.Judge"),
        (BRIEF.replace("[Brief]", "Brief"), "must return a list"),
        (BRIEF.replace('name = "brief"', ""), "Brief needs a `name`"),
        (BRIEF.replace("def grade", "def mark"), "Brief does not define grade"),
        (BRIEF + CONF, "no-conf does not exist"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_broken_plugin_is_named_with_its_cause(evalkit, plug_in, source, cause):
    plug_in("acme", {"mine": "acme_plugin"}, source)
    ran = evalkit("judge=brief")
    warning = ran.out.splitlines()[0]
    assert warning.startswith("The plugin 'mine' from acme 1.0 (acme_plugin) failed to load")
    assert cause in warning
    assert ran.code == 2


def test_the_rest_works_beside_a_broken_plugin(evalkit, plug_in):
    plug_in("acme", {"mine": "acme_plugin"}, BRIEF.replace('"brief"', '"checker"'))
    plug_in("other", {"theirs": "other_plugin"}, BRIEF)
    ran = evalkit("judge=[checker,brief]", "cases=p1")
    verdicts = ran.report["cases"][0]["verdicts"]
    assert (ran.code, verdicts["brief"]["score"]) == (0, 1)
    assert "hungry_seats" in verdicts["checker"]["counts"]
    assert "failed to load" in ran.out


def test_a_hook_of_a_later_evalkit_may_be_optional(evalkit, plug_in):
    later = "@hookimpl(optionalhook=True)\ndef evalkit_future():\n    pass\n"
    plug_in("acme", {"mine": "acme_plugin"}, BRIEF + later)
    ran = evalkit("--help")
    assert "brief" in ran.out and "failed to load" not in ran.out
