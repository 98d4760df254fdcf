import pytest


@pytest.mark.parametrize(
    ("name", "said"), [("gone.txt", "Cannot read the rubric"), ("empty.txt", "holds no criteria")]
)
def test_verify_refuses_a_bad_rubric_file(evalkit, name, said):
    (evalkit.folder / "empty.txt").touch()
    ran = evalkit("task=verify", "judge=rubric", f"judge.rubric.file={name}")
    assert (ran.code, said in ran.out) == (2, True)
