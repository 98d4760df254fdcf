"""What the gate is asked to show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from evalkit._util.errors import BadInput, unknown
from evalkit.core.verdict import Attempt
from evalkit.stats.figures import Guarded, Metric


@dataclass(frozen=True)
class Policy:
    margin: float | None = None
    """Asks for "no worse by more than this" in place of "better"."""
    tolerance: float | Mapping[str, float] | None = None
    """The rise per case to rule out, for every guarded count or by its name."""
    sequential: bool = False
    is_permanent: Callable[[Attempt], bool] = lambda attempt: False
    """Whether an attempt's error would come again however often it were tried."""

    def allowance(self, metric: Metric) -> float:
        """How much worse the metric may be."""
        if metric.kind != "count":
            return self.margin or 0
        if isinstance(self.tolerance, Mapping):
            return self.tolerance.get(metric.name, 0)
        return self.tolerance or 0

    def check(self, guarded: Guarded) -> None:
        """Raises `BadInput` for a tolerance that would apply to nothing."""
        names = sorted({name for each in guarded.values() for name in each})
        if self.tolerance and not names:
            raise BadInput("None of these judges guards a count. Drop gate.tolerance.")
        for name in self.tolerance if isinstance(self.tolerance, Mapping) else ():
            if name not in names:
                raise unknown("guarded count in gate.tolerance", name, names)
