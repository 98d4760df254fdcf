"""Serves the desk through ADK's `to_a2a`, and as an Agent Engine would. Its argument is a port."""

import sys

import uvicorn
from desk.agent import root_agent
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.runners import InMemoryRunner
from google.genai import types
from starlette.responses import JSONResponse, StreamingResponse

runner = InMemoryRunner(root_agent, app_name="desk")
MODES = {f"async_{verb}_session": "async" for verb in ("create", "get", "delete")}
MODES["async_stream_query"] = "async_stream"


async def stream(message, **session):
    async for event in runner.run_async(new_message=types.Content(**message), **session):
        yield event.model_dump_json(exclude_none=True) + "\n"


async def engine(request):
    if not request.headers.get("Authorization", "").startswith("Bearer loopback-"):
        return JSONResponse({"error": {"code": 401}}, 401)
    if request.method == "GET":
        methods = [{"name": name, "api_mode": mode} for name, mode in MODES.items()]
        return JSONResponse(
            {"name": request.path_params["name"], "spec": {"classMethods": methods}}
        )
    body = await request.json()
    if request.url.path.endswith(":streamQuery"):
        return StreamingResponse(stream(**body["input"]), media_type="application/json")
    method = getattr(runner.session_service, body["classMethod"].removeprefix("async_"))
    session = await method(app_name="desk", **body["input"])
    return JSONResponse({"output": session and session.model_dump(mode="json")})


if __name__ == "__main__":
    port = int(sys.argv[1])
    app = to_a2a(root_agent, port=port)
    app.add_route("/v1beta1/{name:path}", engine, ["GET", "POST"])
    uvicorn.run(app, host="127.0.0.1", port=port)
