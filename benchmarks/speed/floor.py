"""The floor: the agent through a bare ADK Runner, with nothing judged and nothing stored."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from google.adk.models import Gemini, LlmRequest
from google.adk.runners import InMemoryRunner
from google.genai import types
from orders.agent import root_agent

user = Gemini(model="gemini-2.5-flash")


async def ask_user(dialogue: list[str]) -> str:
    prompt = types.UserContent("\n\n".join(["You are a Simulated User.", *dialogue]))
    request = LlmRequest(model=user.model, contents=[prompt])
    [reply] = [each async for each in user.generate_content_async(request)]
    return reply.content.parts[0].text


async def main(evalset: Path) -> None:
    room = asyncio.Semaphore(32)

    async def sit(case: dict[str, Any]) -> None:
        if scenario := case.get("conversation_scenario"):
            text = scenario["starting_prompt"]
        else:
            text = case["conversation"][0]["user_content"]["parts"][0]["text"]
        async with room:
            runner, dialogue = InMemoryRunner(root_agent, app_name="orders"), []
            session = await runner.session_service.create_session(app_name="orders", user_id="u")
            while text != "</finished>":
                dialogue.append(f"user: {text}")
                async for event in runner.run_async(
                    user_id="u", session_id=session.id, new_message=types.UserContent(text)
                ):
                    dialogue += [f"agent: {part.text}" for part in event.content.parts if part.text]
                text = await ask_user(dialogue) if scenario else "</finished>"

    await asyncio.gather(*map(sit, json.loads(evalset.read_text())["eval_cases"]))


asyncio.run(main(Path(sys.argv[1])))
