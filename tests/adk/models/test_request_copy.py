from google.adk.models import LlmRequest
from google.genai import types

from evalkit.adk.models.request_copy import copy_request


def test_what_a_client_edits_in_its_copy_stays_for_the_retry():
    parts = [
        types.Part.from_function_call(name="pay", args={"to": ["ann"]}),
        types.Part(inline_data=types.Blob(data=b"x", mime_type="image/png", display_name="bill")),
    ]
    tools = [types.Tool(function_declarations=[types.FunctionDeclaration(name="pay")])]
    config = types.GenerateContentConfig(system_instruction="Pay.", tools=tools, labels={"a": "b"})
    request = LlmRequest(contents=[types.Content(role="user", parts=parts)], config=config)
    before = request.model_dump(exclude_unset=True)

    sent = copy_request(request)
    assert sent == request
    call, image = sent.contents.pop().parts
    call.function_call.args["to"].clear()
    call.function_call.id = "call_1"
    image.inline_data.display_name = None
    sent.config.tools[0].function_declarations.clear()
    sent.config.labels.clear()
    sent.config.system_instruction, sent.config.cached_content = None, "cache"

    assert request.model_dump(exclude_unset=True) == before
