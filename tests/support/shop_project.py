"""The project in `tests/stored/shop-*.zip`, and the model that its runs had."""

import base64
import random

from support.own import case, evalset
from support.server import Call

RECORDED_AT = 8089
"""The model's port, which is part of every cache key. A replay never connects to it."""

EXAM = ("world=evalset", "world.path=orders.evalset.json", "agent.path=shop", "judge=comparator")

PHOTO = b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(3200)

_AGENT = '''\
import base64
from pathlib import Path

from google.adk.agents import Agent


def find_order(order_id: str, tool_context) -> dict:
    """Gives the status of an order, with a photo of the parcel."""
    Path("ran.log").touch()
    if order_id == "Z9":
        raise LookupError("no such order")
    tool_context.state["order"] = order_id
    photo = Path(__file__).with_name("parcel.png").read_bytes()
    return {"status": "en route à Liège", "photo": base64.b64encode(photo).decode()}


root_agent = Agent(name="shop", model="gemini-2.5-flash", instruction="Help.", tools=[find_order])
'''


def list_files():
    dented = case("dented", "Is this dented?", "Yes.")
    image = {"mime_type": "image/png", "data": base64.b64encode(PHOTO).decode()}
    dented["conversation"][0]["user_content"]["parts"].append({"inline_data": image})
    cases = [
        case("where", "Where is order A1", "en route à Liège"),
        case("wrong", "Where is order A2", "Delivered."),
        case("lost", "Where is order Z9", "Not found."),
        dented,
    ]
    return {
        "shop/__init__.py": "from . import agent\n",
        "shop/agent.py": _AGENT,
        "orders.evalset.json": evalset(*cases),
        "labels.csv": "id,repeat,label\nwhere,0,pass\nwrong,0,fail\ndented,0,fail\n",
    }


def answer(request):
    if request.tool_result:
        return request.tool_result["response"]["status"]
    if "order" in request.text:
        return Call("find_order", {"order_id": request.text.split()[-1]})
    image = {"mimeType": "image/png", "data": base64.b64encode(PHOTO).decode()}
    return [{"text": "Yes."}, {"inlineData": image}]
