"""Adds broken probes to an evalset, as ordinary cases."""

from collections.abc import Sequence
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.files import check_writable, read_data, write_text
from evalkit._util.redaction import dumps
from evalkit.core.case import Case, fingerprint
from evalkit.evalsets import read_evalset, to_evalset


def check_file(path: Path) -> None:
    if path.suffix.lower() != ".json":
        raise BadInput(f"probe.save cannot be {path.name!r}. End it in .evalset.json.")
    check_writable(path, "probe.save")
    if path.exists():
        written = read_data(path, "an evalset (probe.save)")
        if not (isinstance(written, dict) and isinstance(written.get("eval_cases"), list)):
            raise BadInput(f'{path} has no "eval_cases" to add to. Set probe.save to a new file.')


def save(probes: Sequence[Case], path: Path) -> int:
    """Gives how many the file did not have yet. Its own cases stay as they are."""
    taken = {case.id for case in read_evalset(path)} if path.exists() else set()
    new = to_evalset("probes", [case for case in map(name_probe, probes) if case.id not in taken])
    if added := new["eval_cases"]:
        whole = read_data(path, "an evalset") if path.exists() else new | {"eval_cases": []}
        whole["eval_cases"] += added
        write_text(path, dumps(whole, indent=2) + "\n")
    return len(added)


def name_probe(case: Case) -> Case:
    """As a case of its own, beside its original. The same probe gets the same id."""
    assert case.probe
    name = f"{case.id}-{case.probe.kind}-{fingerprint([case])[:6]}"
    return case.model_copy(update={"id": name, "tags": [*case.tags, case.probe.kind]})
