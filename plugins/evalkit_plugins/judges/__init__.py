"""The bundled judges."""

from evalkit import Judge, hookimpl
from evalkit_plugins.judges.assertions import AssertionJudge
from evalkit_plugins.judges.auto import Auto
from evalkit_plugins.judges.comparator import Comparator
from evalkit_plugins.judges.criteria import Criteria
from evalkit_plugins.judges.measures import Checker, Rating
from evalkit_plugins.judges.mlflow_scorers import MlflowJudge
from evalkit_plugins.judges.reference import Reference
from evalkit_plugins.judges.rubric import Rubric
from evalkit_plugins.judges.state import State
from evalkit_plugins.judges.trajectory import Trajectory


@hookimpl
def evalkit_judges() -> list[type[Judge]]:
    return [
        AssertionJudge, Auto, Checker, Comparator, Criteria, MlflowJudge, Rating, Reference, Rubric,
        State, Trajectory,
    ]  # fmt: skip
