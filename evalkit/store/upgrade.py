"""Cases as earlier releases hashed them. Stored files hold these hashes, so none can change.

`Manifest.case_format` says how a run read a table. In 1, only its main columns were read. In 2,
the other columns were read too, but hashed apart. In 3, a case is the same in any kind of file.
"""

from collections.abc import Callable, Sequence

from evalkit._util.digest import digest
from evalkit.core.case import Case, drop_recorded, dump_content, fingerprint
from evalkit.store.records import Manifest

_BEYOND_MAIN_COLUMNS = {"tags", "critical", "assertions", "facts", "tools", "confirm", "forbidden"}


def keep_main_columns(case: Case) -> Case:
    """The case as formats 1 and 2 hashed it, if it was a table's row."""
    return Case(**{name: value for name, value in case if name not in _BEYOND_MAIN_COLUMNS})


def list_first_readings(case: Case) -> list[Case]:
    """What format 1 may have made of the case, as it did not record the kind of its file."""
    plain = drop_recorded(case)
    return [case, plain, keep_main_columns(plain)]


def identify_cases(splits: Sequence[Sequence[Case]], resumed: Manifest | None) -> dict[str, object]:
    """The cases' part of a run's identity, in the format of the run that is resumed."""
    if resumed is None or resumed.case_format > 2:
        return {"cases": _each(fingerprint, splits)}
    # Any of the splits may have come from a table.
    readings = [_identify_rows(splits, tables) for tables in range(2 ** len(splits))]
    return max(
        readings, key=lambda each: [resumed.identity.get(k) == digest(each[k]) for k in each]
    )


def _identify_rows(splits: Sequence[Sequence[Case]], tables: int) -> dict[str, object]:
    """`tables` has a bit for each split, which is set if its cases are a table's rows."""
    main, rows = [], []
    for n, cases in enumerate(splits):
        is_table = tables >> n & 1
        main.append([keep_main_columns(case) for case in cases] if is_table else cases)
        rows.append([case for case in cases if is_table and case != keep_main_columns(case)])
    return {"cases": _each(fingerprint, main), "extra columns": _each(_hash_other_columns, rows)}


def _hash_other_columns(rows: Sequence[Case]) -> str:
    return digest(sorted(digest(dump_content(row, {"id", *_BEYOND_MAIN_COLUMNS})) for row in rows))


def _each(mark: Callable[[Sequence[Case]], str], splits: Sequence[Sequence[Case]]) -> object:
    marks = list(map(mark, splits))
    return marks if len(marks) > 1 else marks[0]
