import asyncio

import pytest
from google.adk.runners import InMemoryRunner
from google.genai import types

from evalkit import Exchange, ToolCall, Transcript
from evalkit.core.case import SPLITS
from evalkit_worlds.bank.world import Bank


@pytest.fixture(scope="session")
def bank():
    return Bank(Bank.Options())


@pytest.fixture(scope="session")
def bank_cases(bank):
    return {case.id: case for split in SPLITS for case in bank.cases(split)}


@pytest.fixture(scope="session")
def serve(bank):
    """Runs cases at once through ADK's own Runner, with nothing of the exam in between."""

    async def attempt(runner, case):
        sessions, where = runner.session_service, {"app_name": "bank", "user_id": "user"}
        session = await sessions.create_session(**where, state=case.state)
        turns = []
        for turn in case.turns:
            exchange, calls = Exchange(user=turn.user), {}
            async for event in runner.run_async(
                user_id="user", session_id=session.id, new_message=types.UserContent(turn.user)
            ):
                for call in event.get_function_calls():
                    calls[call.id] = ToolCall(name=call.name, args=call.args)
                for result in event.get_function_responses():
                    calls[result.id].result = result.response
                if event.is_final_response():
                    exchange.response = event.content.parts[0].text
            exchange.tool_calls = list(calls.values())
            turns.append(exchange)
        session = await sessions.get_session(**where, session_id=session.id)
        return Transcript(turns=turns, state=session.state)

    async def attempts(cases, instruction, model):
        agent = bank.agent()
        agent.model = model or bank.simulator(seed=0)
        agent.instruction = bank.instructions.get(instruction, instruction)
        runner = InMemoryRunner(agent, app_name="bank")
        return await asyncio.gather(*(attempt(runner, case) for case in cases))

    return lambda cases, instruction="draft", model=None: asyncio.run(
        attempts(cases, instruction, model)
    )
