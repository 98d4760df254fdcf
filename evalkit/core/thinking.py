"""Takes out the thinking that a model writes into its text, which is no part of its reply."""

import json
import re

_MARK = re.compile(r"<(/?)(think|thinking|thought|reasoning)>|\[(/?)THINK\]", re.IGNORECASE)
_ELEMENT = re.compile(r"<\w+>")


def without_thinking(text: str) -> str:
    """The reply alone. Thinking that never ends takes all that follows it.

    Tags that a reply only quotes stay: in JSON, or inside an element such as a new instruction.
    """
    if not (mark := _MARK.search(text)) or _is_json(text):
        return text
    if mark[1] or mark[3]:  # a chat template supplied the opening tag
        text = text[mark.end() :]
    kept = ""
    while (mark := _MARK.search(text)) and not _ELEMENT.search(text, 0, mark.start()):
        before, text = text[: mark.start()], text[mark.end() :]
        if mark[1] or mark[3]:  # it had only paused, or had quoted its closing tag
            kept = ""
        else:
            end = re.search(re.escape(f"{mark[0][0]}/{mark[0][1:]}"), text, re.IGNORECASE)
            kept, text = kept + before, text[end.end() :] if end else ""
        if _is_json(text):
            break
    return (kept + text).strip()


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
