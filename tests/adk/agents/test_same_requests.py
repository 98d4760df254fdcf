"""With `model=auto`, the provider gets the requests that a bare ADK Runner would send it."""

import asyncio
import json
import re

import pytest
from google.adk import models
from google.adk.apps import App
from google.adk.runners import InMemoryRunner
from google.genai import types

from support.own import case, examine, source, speaker, transcripts
from support.server import Call, Raw, Status

SAYS = ("Where is A1?", "Thanks")
REPLY = '{"text": "Hello."}'
FLASH, PRO = "gemini-3.5-flash", "gemini-3.1-pro-preview"

HEAD = f"""
import os
from google.adk import models, planners
from google.genai import types
from pydantic import BaseModel

URL, FLASH, PRO = os.environ["GOOGLE_GEMINI_BASE_URL"], {FLASH!r}, {PRO!r}

class Answer(BaseModel):
    text: str

def find(order: str) -> dict:
    "Looks an order up."
    return dict(status="shipped")

def bot(name="root", model=FLASH, tools=(find,), **more):
    return Agent(name=name, model=model, instruction=f"[{{name}}]", tools=[*tools], **more)
"""

AGENTS = {
    "prefixed name": """
config = types.GenerateContentConfig(
    temperature=0.2, thinking_config=types.ThinkingConfig(thinking_budget=0)
)
root_agent = bot(model="gemini:" + FLASH, generate_content_config=config)
""",
    "context cache": """
from google.adk.agents.context_cache_config import ContextCacheConfig
root_agent = bot(static_instruction="Orders ship on Mondays. " * 1500)
app = App(name="bot", root_agent=root_agent, context_cache_config=ContextCacheConfig())
""",
    "routed by a callback": """
def route(callback_context, llm_request):
    if len(llm_request.contents) == 1:
        llm_request.model = PRO
root_agent = bot(before_model_callback=route)
""",
    "routed by a tool": """
from google.adk.tools.google_search_tool import GoogleSearchTool
root_agent = bot(tools=[GoogleSearchTool(model=PRO)])
""",
    "interactions": "root_agent = bot(model=models.Gemini(model=FLASH, use_interactions_api=True))",
    "fallback": "root_agent = bot(model=models.FallbackModel(models=[PRO, FLASH]))",
    "apigee": """
from google.adk.models.apigee_llm import ApigeeLlm
root_agent = bot(model=ApigeeLlm(model="apigee/gemini/" + FLASH, proxy_url=URL))
""",
    "openai": """
from google.adk.integrations.openai import OpenAILlm
from openai import AsyncOpenAI
headers = {"Connection": "close"}  # the client outlives the event loop of each run
client = AsyncOpenAI(base_url=URL, api_key="none", max_retries=0, default_headers=headers)
root_agent = bot(model=OpenAILlm(model="tiny", client=client))
""",
    "litellm": """
from google.adk.models.lite_llm import LiteLlm
root_agent = bot(model=LiteLlm("openai/tiny", api_base=URL, api_key="none", max_retries=0))
""",
    "a class that edits the request": """
class Signed(models.Gemini):
    async def generate_content_async(self, llm_request, stream=False):
        llm_request.contents[0].parts.append(types.Part(text="(signed)"))
        async for response in super().generate_content_async(llm_request, stream):
            yield response
root_agent = bot(model=Signed(model=FLASH))
""",
    "sub-agents": """
desk = bot("desk", PRO, tools=[AgentTool(bot("clerk"))])
root_agent = bot(tools=[], sub_agents=[desk, bot("heir", model="")])
""",
    "planners": """
thinking = types.ThinkingConfig(include_thoughts=True, thinking_budget=256)
root_agent = SequentialAgent(name="root", sub_agents=[
    bot("one", planner=planners.BuiltInPlanner(thinking_config=thinking)),
    bot("two", planner=planners.PlanReActPlanner()),
])
""",
    "output schemas": """
root_agent = SequentialAgent(name="root", sub_agents=[
    bot("one", tools=[], output_schema=Answer), bot("two", output_schema=Answer)
])
""",
    "app plugin": """
class Policy(BasePlugin):
    async def before_model_callback(self, *, callback_context, llm_request):
        llm_request.append_instructions(["Be brief."])
        llm_request.model = PRO
app = App(name="bot", root_agent=bot(), plugins=[Policy("policy")])
""",
}


def answer(request):
    """Calls a tool when first asked, and otherwise gives text that fits the output schema."""
    body, text = request.body, REPLY
    if "cachedContents" in request.path:
        return Raw('{"name": "cachedContents/one", "expireTime": "2099-01-01T00:00:00Z"}')
    if "interactions" in request.path:
        asks = SAYS[0] in json.dumps(body["input"][-1])
        call = {"type": "function_call", "id": "c", "name": "find", "arguments": {"order": "A1"}}
        step = (
            call if asks else {"type": "model_output", "content": [{"type": "text", "text": text}]}
        )
        status, name = (
            "requires_action" if asks else "completed",
            body.get("previous_interaction_id"),
        )
        return Raw(json.dumps({"id": f"{name or ''}i", "status": status, "steps": [step]}))
    if "cachedContent" in body or request.tool_result or request.text == SAYS[1]:
        return text
    tools = json.dumps(body.get("tools"))
    if speaker(request) == "root" and "transfer_to_agent" in tools:
        return Call("transfer_to_agent", {"agent_name": "desk"})
    if '"clerk"' in tools:
        return Call("clerk", {"request": SAYS[0]})
    if '"find"' not in tools:
        return text
    if "messages" in body:
        return Call("find", {"order": "A1"})
    content = {
        "role": "model",
        "parts": [{"functionCall": {"name": "find", "args": {"order": "A1"}}}],
    }
    usage = {"promptTokenCount": 9000}  # enough for ADK to cache the context
    reply = {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}
    return Raw(json.dumps(reply))


def failing_once(when):
    left = [Status(503)]
    return lambda request: left.pop() if left and when(request) else answer(request)


def run_bare(kind):
    names = {}
    exec(source(HEAD + AGENTS[kind]), names)
    runner = InMemoryRunner(app=names.get("app") or App(name="bot", root_agent=names["root_agent"]))

    async def converse():
        session = await runner.session_service.create_session(app_name="bot", user_id="user")
        for text in SAYS:
            events = runner.run_async(
                user_id="user", session_id=session.id, new_message=types.UserContent(text)
            )
            assert [event async for event in events]

    asyncio.run(converse())


def run_evalkit(evalkit, kind, *arguments):
    exam = case() | {
        "conversation": [case(say=say, reference=REPLY)["conversation"][0] for say in SAYS]
    }
    files = {"bot/agent.py": source(HEAD + AGENTS[kind])}
    return examine(evalkit, files, *arguments, cases=[exam])


def take_requests(server):
    """What reached the server, without what is random or tells the time."""
    varying = r'call_\d+_\d+|adk-[\da-f-]{36}|"displayName": "adk-cache-[^"]*"'
    seen = [(each.path, re.sub(varying, "", json.dumps(each.body))) for each in server.requests]
    server.requests.clear()
    return seen


@pytest.mark.parametrize("kind", AGENTS)
@pytest.mark.oldest_adk
def test_the_provider_gets_the_same_requests_on_a_retry_too(evalkit, server, kind):
    if kind == "fallback" and not hasattr(models, "FallbackModel"):
        pytest.skip("this ADK has no FallbackModel")
    server.brain = answer
    run_bare(kind)
    bare = take_requests(server)
    assert len(bare) >= len(SAYS)

    assert run_evalkit(evalkit, kind).code == 0
    assert take_requests(server) == bare

    def first(request):
        return kind != "context cache" or "cachedContent" in request.body

    if kind == "fallback":  # the only one that survives a 503 by itself
        server.brain = failing_once(first)
        run_bare(kind)
        expected = take_requests(server)
    elif kind == "context cache":  # ADK forgets a cache that it made for a call that failed
        made = next(n for n, (path, _) in enumerate(bare) if "cachedContents" in path)
        expected = bare[: made + 2] + bare[made:]
    else:
        expected = bare[:1] + bare
    server.brain = failing_once(first)

    assert run_evalkit(evalkit, kind).code == 0
    assert take_requests(server) == expected


def test_reports_name_each_model_that_answered_on_a_replay_too(evalkit, server):
    server.brain = answer

    for cache in ("true", "replay"):
        ran = run_evalkit(evalkit, "routed by a callback", f"cache={cache}")

        assert ran.report["model"]["roles"]["agent"]["answered_by"] == {PRO: 1, FLASH: 2}
        assert [call.model for call in transcripts(ran)[0].model_calls] == [PRO, FLASH, FLASH]
        assert f"Answered by (agent): {PRO} (1), {FLASH} (2)" in ran.out
        assert f"{PRO} (1), {FLASH} (2)" in (ran.folder / "report.html").read_text("utf-8")


@pytest.mark.skipif(not hasattr(models, "FallbackModel"), reason="this ADK has no FallbackModel")
def test_a_fallback_is_named_as_the_model_that_answered(evalkit, server):
    server.brain = lambda request: Status(503) if PRO in request.path else answer(request)

    assert run_evalkit(evalkit, "fallback").report["model"]["answered_by"] == {FLASH: 3}


def test_the_same_words_in_another_interaction_are_another_request(evalkit, server):
    def brain(request):
        step = {"type": "model_output", "content": [{"type": "text", "text": "Hello."}]}
        return Raw(
            json.dumps({"id": f"i{len(server.requests)}", "status": "completed", "steps": [step]})
        )

    server.brain = brain
    thanks = case(say="Thanks")["conversation"]
    cases = [case(say, say) for say in ("one", "two")]
    cases = [each | {"conversation": each["conversation"] + thanks} for each in cases]
    files = {"bot/agent.py": source(HEAD + AGENTS["interactions"])}

    ran = examine(evalkit, files, "cache=true", "concurrency=1", cases=cases)

    assert (ran.report["model"]["calls"], ran.report["model"]["reused"]) == (4, 0)
