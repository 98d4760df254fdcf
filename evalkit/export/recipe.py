"""`evalkit.json`: how an exported or bundled folder makes its agent.

A bundle carries this module with it, so it imports nothing that a server could do without.
"""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, Self

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.models import BaseLlm, Gemini, LlmRequest
from google.adk.plugins import BasePlugin
from google.genai import types
from pydantic import BaseModel

from evalkit._util import redaction
from evalkit._util.files import read_text
from evalkit._util.formats import read_stored
from evalkit.adk.agents import loading, tree
from evalkit.adk.agents.texts import describe_agents, plan_rewrite
from evalkit.adk.models import credentials
from evalkit.adk.models.endpoints import Endpoint
from evalkit.adk.models.generation_config import adapt_config
from evalkit.config.models import MODELS, GeminiOptions, ModelOptions, ServerOptions
from evalkit.parts.world import World

FORMAT = 1
RECIPE = "evalkit.json"
INSTRUCTIONS = "instructions"
SIMULATED = "The model is simulated: its answers and scores say nothing about a real one."


class WorldSpec(BaseModel):
    part: str
    """As `module:Class`."""
    options: dict[str, Any]

    def build(self) -> World:
        module, _, name = self.part.partition(":")
        part: type[World] = getattr(import_module(module), name)
        return part(part.Options.model_validate(self.options))


class Recipe(BaseModel):
    format: int = FORMAT
    task: Literal["export", "bundle"]
    agent: str | WorldSpec
    """A user's agent as `agent.path` names it, from the folder if it starts `./`, or a world's."""
    model: dict[str, Any]
    seed: int = 0
    config: dict[str, Any] = {}
    """What an export's judges, or a bundle's analytics, are set up from."""
    files: dict[str, str] = {}
    """The hash of each file that was written here, so that no other is ever replaced."""

    @classmethod
    def read(cls, folder: Path) -> Self:
        refusal = f"{folder / RECIPE} is not evalkit's. Choose another folder."
        return read_stored(folder / RECIPE, cls, "the folder's recipe", refusal=refusal)

    def app(self, folder: Path, plugin: BasePlugin) -> App:
        """The agent with the folder's instructions and model, and with one more plugin."""
        options = MODELS[self.model["kind"]].model_validate(self.model)
        world = None
        if isinstance(self.agent, str):
            inside = self.agent.startswith("./")
            app = loading.load(f"{folder}/{self.agent}" if inside else self.agent).app
        else:
            world = self.agent.build()
            app = loading.as_app(loading.build_agent(world, self.model.get("name")))
        redaction.reread_environment()
        endpoint = self._endpoint(options, world)
        texts = {
            path.stem: read_text(path, "the instruction").strip()
            for path in (folder / INSTRUCTIONS).glob("*.txt")
        }
        rewrite = plan_rewrite(app, texts)

        def change(agent: LlmAgent) -> dict[str, Any]:
            return rewrite(agent) | (_answered_by(endpoint, agent) if endpoint else {})

        # First, because a plugin that answers a callback hides it from those after it.
        plugins = [plugin, *(each for each in app.plugins if each.name != plugin.name)]
        root = tree.copied(app.root_agent, change)
        describe_agents(root, texts)
        return app.model_copy(update={"name": folder.name, "root_agent": root, "plugins": plugins})

    def _endpoint(self, options: ModelOptions, world: World | None) -> Endpoint | None:
        """`None` leaves every agent its own model."""
        keyless = options.kind == "auto" and not credentials.has_gemini()
        simulator = world.simulator(self.seed) if world else None
        if simulator and (keyless or options.kind == "simulated"):
            print(SIMULATED, file=sys.stderr)  # `adk` sends the log to a file
            return Endpoint(simulator, ModelOptions(kind="simulated"))
        return None if options.kind == "auto" else Endpoint(_client(options), options)


def _client(options: ModelOptions) -> BaseLlm:
    """evalkit does not manage these clients' calls, so they keep their own retries."""
    if isinstance(options, GeminiOptions):
        return Gemini(model=options.name, retry_options=types.HttpRetryOptions())
    assert isinstance(options, ServerOptions) and options.name
    if options.kind == "openai":
        from google.adk.integrations.openai import OpenAILlm

        # The client demands a key even for a local server.
        key = None if credentials.origin("OPENAI_API_KEY") else "none"
        return OpenAILlm(model=options.name, base_url=options.base_url, api_key=key)
    from google.adk.models.lite_llm import LiteLlm

    return LiteLlm(model=options.name, api_base=options.base_url)


def _answered_by(endpoint: Endpoint, agent: LlmAgent) -> dict[str, Any]:
    """The model and the generation settings that an exam would have given this agent."""
    config = (agent.generate_content_config or types.GenerateContentConfig()).model_copy()
    own = tree.own_model(agent)
    if endpoint.llm.model != (own if isinstance(own, str) else own.model):
        config.thinking_config = None
    request = LlmRequest(config=config)
    endpoint.adapt(request)
    adapt_config(request.config, endpoint.llm)
    return {"model": endpoint.llm, "generate_content_config": request.config}
