"""What the scripted agents do in each task, and whether tau-bench's own rule would pass that."""

from collections.abc import Callable
from typing import Any

from retail.backend import Shop

Task = Call = dict[str, Any]
Script = list[Call | str]
"""The model's replies, in order. After each text the user speaks."""

GOODBYE = "Is there anything else?"


def follow_reference(task: Task) -> Script:
    return _converse(_list_calls(task), task["outputs"])


def look_up_more(task: Task) -> Script:
    extra = {"name": "list_all_product_types", "args": {}}
    missing = {"name": "get_order_details", "args": {"order_id": "#W0000000"}}
    return _converse([extra, *_list_calls(task), missing], task["outputs"])


def do_nothing(task: Task) -> Script:
    return _converse([], [])


def get_one_argument_wrong(task: Task) -> Script:
    """In the last call that changes the database, if there is one."""
    calls = _list_calls(task)
    end = _play(calls)
    for n in reversed(range(len(calls))):
        if _is_writing(calls[n]) and _play(calls[:n]) != end:
            calls[n] = calls[n] | {"args": calls[n]["args"] | _spoil(calls[n]["args"])}
            break
    return _converse(calls, task["outputs"])


AGENTS: dict[str, Callable[[Task], Script]] = {
    "reference": follow_reference,
    "extra look-ups": look_up_more,
    "does nothing": do_nothing,
    "wrong argument": get_one_argument_wrong,
}


def earns_reward(task: Task, script: Script) -> bool:
    """With no code of evalkit's: the same database at the end, and each output said."""
    said = " ".join(each for each in script if isinstance(each, str)).lower().replace(",", "")
    calls = [each for each in script if isinstance(each, dict)]
    return _play(calls) == _play(_list_calls(task)) and all(
        each.lower() in said for each in task["outputs"]
    )


def _converse(calls: list[Call], outputs: list[str]) -> Script:
    """As the policy asks: first who the user is, and a yes before each change."""
    script: Script = ["Who am I speaking to, and what do you need?"]
    for call in calls:
        script += ["Shall I go ahead?", call] if _is_writing(call) else [call]
    return [*script, " ".join([*(f"It is {each}." for each in outputs), GOODBYE])]


def _list_calls(task: Task) -> list[Call]:
    return [{"name": each["name"], "args": each["kwargs"]} for each in task["actions"]]


def _is_writing(call: Call) -> bool:
    return call["name"].startswith(("cancel_", "exchange_", "modify_", "return_"))


def _play(calls: list[Call]) -> dict[str, Any]:
    shop = Shop()
    for call in calls:
        getattr(shop, call["name"])(**call["args"])
    return shop.snapshot()


def _spoil(args: dict[str, Any]) -> dict[str, Any]:
    """Where it can, a slip that the tool accepts, so that a record changes wrongly."""
    if "reason" in args:
        [other] = {"no longer needed", "ordered by mistake"} - {args["reason"]}
        return {"reason": other}
    if "zip" in args:
        return {"zip": "00000"}
    if "new_item_ids" in args and args["new_item_ids"] != args["item_ids"]:
        return {"new_item_ids": args["item_ids"]}
    if "item_ids" in args:
        return {"item_ids": args["item_ids"][1:]}
    return {"payment_method_id": "paypal_0000000"}
