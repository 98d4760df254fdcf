"""Refuses the keys of a command line that would otherwise be ignored in silence."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from evalkit._util.errors import BadInput
from evalkit._util.phrases import listed
from evalkit._util.redaction import redact_data
from evalkit.config.settings import Settings
from evalkit.parts.registry import installed

_MOST_NAMED = 4
_FIXED = ("task", "name", "only", "fail_under")


def check_keys(settings: Settings) -> None:
    """A key of the project file, or of an earlier run, is for whichever tasks read it."""
    task = settings.task.part
    if settings.dry_run and not task.accepts("dry_run"):
        readers = _name_readers("dry_run", most=len(installed().offers["task"]))
        raise BadInput(
            f"task={task.name} has no dry run, so nothing was done. Drop dry_run=. {readers}"
        )
    for key in _list_set(settings):
        if not task.accepts(key):
            mend = task.instead.get(key.partition(".")[0]) or _name_readers(key)
            raise BadInput(f"task={task.name} does not read {key}. Drop {key}=. {mend}")
    if settings.resumed:
        _check_resume(settings, settings.resumed.manifest.config)


def refuse(settings: Settings, keys: Iterable[str], why: str) -> None:
    """For keys that a task reads only at times. `why` may name the `{key}`."""
    typed = {key.partition(".")[0] for key in _list_set(settings)}
    if key := next((each for each in keys if each in typed), None):
        raise BadInput(why.format(key=key))


def _check_resume(settings: Settings, stored: dict[str, Any]) -> None:
    """These decide a run's result or name it, and its `run.json` is written only once."""
    task, now = settings.task, redact_data(settings.stored())
    typed = {key.partition(".")[0] for key in settings.given}
    changed = [key for key in _FIXED if key in typed and now[key] != stored.get(key)]
    if task.name in typed and task.part.Options.model_fields:
        then = stored.get(task.name, {})
        changed += [
            f"{task.name}.{option}"
            for option, value in now[task.name].items()
            if option not in task.part.outputs and value != then.get(option, value)
        ]
    if changed:
        raise BadInput(f"A resume cannot change {changed[0]}=. Drop it, or start a new run.")


def _list_set(settings: Settings) -> list[str]:
    """The typed keys, but for those such as `loop=none`, which ask for nothing."""
    return sorted(key for key in settings.given if not _is_off(settings, key))


def _is_off(settings: Settings, key: str) -> bool:
    """Only a key of `Settings` itself can be: an option of a part always asks for something."""
    value: object = settings
    for step in key.split("."):
        if value is None:  # its whole section is off
            break
        if not isinstance(value, BaseModel) or step not in type(value).model_fields:
            return False
        value = getattr(value, step)
    return value is None or value is False


def _name_readers(key: str, most: int = _MOST_NAMED) -> str:
    offers = installed().offers["task"]
    readers = [f"task={name}" for name, each in offers.items() if each.part.accepts(key)]
    return f"It is for {listed(readers, most)}." if readers else ""
