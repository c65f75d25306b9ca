"""What is said of the traces that were left out, or that may have been misread: one message for each cause."""

from collections import defaultdict
from collections.abc import Iterator

from assay.errors import Place
from assay.wording import counted, shortened, some

_CAPTURE = (
    "To capture content under OpenTelemetry GenAI, set OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY "
    "and OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental, or add the file of log events too. Under "
    "OpenInference, unset the OPENINFERENCE_HIDE_ variables. From Langfuse's API, ask for `io` in `fields`."
)
_MESSAGES = {
    "no root": "left out {} with no root span. Export whole traces, and add all their files at once.",
    "several roots": "left out {} with several root spans. Export parents' ids, and give each request one root.",
    "cycle": "left out {} whose spans form a cycle. Check how their parents are set.",
    "no model": "left out {} with no model, agent or input. If they hold questions, give --column question=PATH.",
    "no content": "left out {} whose content was not captured. " + _CAPTURE,
    "no question": "left out {} with no question. Name its field with --column question=PATH. " + _CAPTURE,
    "no answer": "left out {} with no answer, or that end in a tool call. Record the answer as the root span's "
    "output, or give --column answer=PATH.",
    "unknown question": "left out {} in whose input no question was found. Name it with --column question=PATH.",
    "unknown answer": "left out {} in whose output no answer was found. Name it with --column answer=PATH.",
    "cut short": "left out {} whose JSON is cut short. Raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT, or export in full.",
    "inferred": "the root span has no content in {}, so the question is the input of the last call, which may be a "
    "whole prompt. Record the user's question on the root span, or give --column question=PATH.",
    "dropped": "the tracer dropped attributes from {}, so documents or messages may be missing. "
    "Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT.",
}


class UnusableTraceError(Exception):
    """A trace gives no row. The arguments are the cause, and perhaps a sentence about this trace."""


class Notes:
    def __init__(self) -> None:
        self._traces: dict[str, list[tuple[Place, str, str]]] = defaultdict(list)

    def add(self, place: Place, trace: str, cause: str, detail: str = "") -> None:
        self._traces[cause].append((place, shortened(trace, 40), detail))

    def messages(self) -> Iterator[str]:
        for cause, message in _MESSAGES.items():
            if traces := sorted(self._traces[cause]):
                place, _, detail = traces[0]
                names = some((trace for _, trace, _ in traces), 3)
                which = f"{counted(len(traces), 'trace')} ({names})"
                yield f"{place}: {message.format(which)}{detail}"
