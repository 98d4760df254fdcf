"""The floor: the conversations under a bare ADK Runner, with nothing judged and nothing stored.

Usage: python -m retail.floor EVALSET REPEATS
"""

import asyncio
import json
import sys
from pathlib import Path

from google.adk.models import Gemini, LlmRequest
from google.adk.runners import InMemoryRunner
from google.genai import types

from retail.agent import root_agent, shop
from retail.backend import Shop

runner = InMemoryRunner(root_agent, app_name="retail")
user = Gemini(model="gemini-2.5-flash")


async def ask_user(plan: str, dialogue: list[str]) -> str:
    prompt = types.UserContent("\n\n".join(["You are a Simulated User.", plan, *dialogue]))
    request = LlmRequest(model=user.model, contents=[prompt])
    [reply] = [each async for each in user.generate_content_async(request)]
    return reply.content.parts[0].text


async def converse(scenario: dict[str, str]) -> None:
    token, sessions = shop.set(Shop()), runner.session_service
    session = await sessions.create_session(app_name="retail", user_id="u")
    text, dialogue = scenario["starting_prompt"], []
    while text != "</finished>":
        dialogue.append(f"user: {text}")
        async for event in runner.run_async(
            user_id="u", session_id=session.id, new_message=types.UserContent(text)
        ):
            dialogue += [f"retail: {part.text}" for part in event.content.parts if part.text]
        text = await ask_user(scenario["conversation_plan"], dialogue)
    await sessions.delete_session(app_name="retail", user_id="u", session_id=session.id)
    shop.reset(token)


async def main(evalset: Path, repeats: int) -> None:
    room = asyncio.Semaphore(32)

    async def sit(scenario: dict[str, str]) -> None:
        async with room:
            await converse(scenario)

    cases = json.loads(evalset.read_bytes())["eval_cases"] * repeats
    await asyncio.gather(*(sit(case["conversation_scenario"]) for case in cases))


asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2])))
