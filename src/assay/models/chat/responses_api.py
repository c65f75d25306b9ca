"""Translate to and from the Responses API, so that all other code deals only in chat completions."""

from typing import Any

Body = dict[str, Any]

CHAT_ROUTE, RESPONSES_ROUTE = "chat/completions", "responses"
MIN_OUTPUT_TOKENS = 16  # OpenAI refuses a lower `max_output_tokens`

_FINISH_REASONS = {"completed": "stop", "max_output_tokens": "length"}


def on_route(route: str, chat: Body) -> Body:
    """Translate a chat request's body for the route. Parameters that only the Responses API knows pass through."""
    if route == CHAT_ROUTE:
        return chat
    body = dict(chat)
    body["input"] = body.pop("messages")
    if limit := max(body.pop("max_tokens", 0), body.pop("max_completion_tokens", 0)):
        body["max_output_tokens"] = max(limit, MIN_OUTPUT_TOKENS)
    form = body.get("response_format")
    if isinstance(form, dict) and isinstance(form.get("json_schema"), dict):
        body["response_format"] = {"type": "json_schema"} | form["json_schema"]
    for name, outer, inner in (
        ("response_format", "text", "format"),
        ("verbosity", "text", "verbosity"),
        ("reasoning_effort", "reasoning", "effort"),
    ):
        if name in body and isinstance(body.get(outer, {}), dict):
            body[outer] = {inner: body.pop(name)} | body.get(outer, {})
    if body.pop("logprobs", False):
        body.setdefault("include", ["message.output_text.logprobs"])
    return body


def with_chat_names(error: str) -> str:
    """Rewrite an error's text so that it names parameters as the chat API does."""
    error = error.replace("max_output_tokens", "max_output_tokens max_tokens max_completion_tokens")
    return error.replace("text.format", "response_format").replace("reasoning.effort", "reasoning_effort")


def as_completion(response: Any) -> Any:
    """Return a reply of the Responses API as a chat completion, and anything else unchanged."""
    if not isinstance(response, dict) or "choices" in response or "output" not in response:
        return response
    usage = response["usage"].items() if isinstance(response.get("usage"), dict) else ()
    completion = {
        "model": response.get("model"),
        "error": response.get("error"),
        "usage": {name.replace("input", "prompt").replace("output", "completion"): n for name, n in usage},
    }
    try:
        return completion | {"choices": [_choice(response)]}
    except (TypeError, LookupError, AttributeError):
        return completion  # it is read as a failure, and its tokens still count


def _choice(response: dict[str, Any]) -> dict[str, Any]:
    """Read the final messages. Commentary between tool calls, like reasoning, is not part of the answer."""
    items = response["output"]
    messages = [i["content"] for i in items if i["type"] == "message" and i.get("phase") != "commentary"]
    parts = [part for message in messages for part in message]
    texts = ["".join(part["text"] for part in m if part["type"] == "output_text") for m in messages]
    thoughts = [i.get("content") or i.get("summary") or () for i in items if i["type"] == "reasoning"]
    end = (response.get("incomplete_details") or {}).get("reason") or response.get("status")
    if any(item["type"] == "function_call" for item in items):
        end = "tool_calls"
    return {
        "message": {
            "content": "\n\n".join(texts) if texts else None,
            "refusal": " ".join(part["refusal"] for part in parts if part["type"] == "refusal") or None,
            "reasoning": "\n\n".join(part["text"] for thought in thoughts for part in thought) or None,
        },
        "finish_reason": _FINISH_REASONS.get(end or "", end),
        "logprobs": {"content": [token for part in parts for token in part.get("logprobs") or ()]},
    }
