"""The floor: the agent through a bare ADK Runner, with nothing judged and nothing stored."""

import asyncio
import json
import sys
from pathlib import Path

from google.adk.runners import InMemoryRunner
from google.genai import types
from orders.agent import root_agent


async def main(evalset: Path) -> None:
    room = asyncio.Semaphore(32)

    async def sit(message: dict[str, object]) -> None:
        async with room:
            runner = InMemoryRunner(root_agent, app_name="orders")
            session = await runner.session_service.create_session(app_name="orders", user_id="u")
            content = types.Content.model_validate(message)
            async for _ in runner.run_async(
                user_id="u", session_id=session.id, new_message=content
            ):
                pass

    cases = json.loads(evalset.read_text())["eval_cases"]
    await asyncio.gather(*(sit(case["conversation"][0]["user_content"]) for case in cases))


asyncio.run(main(Path(sys.argv[1])))
