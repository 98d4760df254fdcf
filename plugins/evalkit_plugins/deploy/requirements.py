"""A bundle's requirements.txt, at the versions that the agent was examined with."""

import re
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from packaging.utils import canonicalize_name

from evalkit._util.errors import BadInput
from evalkit._util.files import read_text
from evalkit_plugins.deploy.imports import distributions

# ADK's optional parts, by a word in the name of the module that needs them.
_ADK_EXTRAS = ("mcp", "a2a")
_ADK_CLIENTS = {"lite_llm": "litellm", "litellm": "litellm", "openai": "openai"}

_NEVER = ("evalkit", "adk-evalkit")
"""The bundle carries what it needs of evalkit. The first name is a stranger's on PyPI."""

_REQUIREMENT = re.compile(r"(\w[\w.-]*)\s*(?:\[([^\]]*)\])?")
_LOCAL = re.compile(r"-[rce]\b|--(requirement|constraint|editable)|[./~]|.*\bfile:")


def requirements(modules: Iterable[str], own: Path | None) -> str:
    """What provides these modules, and whatever the agent's own file adds or pins."""
    extras, listed = {"bigquery-analytics"}, []
    lines: dict[str, str] = {}
    for module in sorted(modules):
        providers = distributions(module)
        if module.startswith("google.adk."):
            inner = module.lower()
            extras |= {extra for extra in _ADK_EXTRAS if extra in inner}
            clients = (client for word, client in _ADK_CLIENTS.items() if word in inner)
            providers = [each for client in clients for each in distributions(client)]
        lines |= {
            canonicalize_name(each.name): f"{each.name}=={each.version}" for each in providers
        }
    for line in _lines(own) if own else []:
        named = _REQUIREMENT.match(line)
        name = canonicalize_name(named[1]) if named else line
        if named and name == "google-adk":
            extras |= set(re.findall(r"[\w-]+", named[2] or ""))
        elif name not in _NEVER:
            lines.pop(name, None)
            listed.append(line)
    lines.pop("google-adk", None)
    # `adk deploy` installs its own version of ADK in the image, so another pin would fight it.
    adk = f"google-adk[{','.join(sorted(extras))}]=={version('google-adk')}"
    return "".join(f"{line}\n" for line in [adk, *lines.values(), *listed])


def _lines(path: Path) -> list[str]:
    text = read_text(path, "the requirements").replace("\\\n", " ")
    # Pip wants a hash for every line or for none.
    lines = [re.sub(r"(^|\s)#.*|\s--hash[= ]\S+", "", line).strip() for line in text.splitlines()]
    for line in filter(_LOCAL.match, lines):
        raise BadInput(
            f"{path} refers to this machine ({line}), which the cloud cannot reach. "
            "List the packages themselves."
        )
    return list(filter(None, lines))
