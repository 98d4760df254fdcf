"""What a tool's name says of it, where no snapshot shows what it does."""

import re

_CHANGING = re.compile(
    r"(add|apply|approve|block|book|buy|cancel|change|charge|close|create|delete|edit|email|"
    r"exchange|insert|issue|modify|notify|pay|place|post|publish|refund|remove|renew|reserve|"
    r"reset|save|schedule|send|set|submit|transfer(?!_to_agent)|update|write)(?![a-z])"
)


def seems_to_change(name: str) -> bool:
    return bool(_CHANGING.match(name))
