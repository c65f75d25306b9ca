"""Lists the names that tools and people give to columns. Each tuple has one meaning's names, likeliest first."""

import re
from collections.abc import Sequence
from functools import lru_cache

from assay.wording import argument

Names = Sequence[str]

# assay adds these columns to rows itself.
TASK = "eval task"  # the task of a harness that a sample is from; each task numbers its own samples
SHEET = "sheet"  # the row's sheet, when several sheets of a workbook are read
CALL_ERROR = "call error"  # the error of a failed call, which is stored with its answer

TOPIC_ID = ("topic_id", "qid", "narrative_id", "query_id", "question_id", "example_id", "id")
QUESTION = ("question", "query", "user_input", "narrative", "topic", "prompt", "input", "inputs")
RUN = ("run_id", "run", "system", "model", "run_name", "system_name", "model_name")
ANSWER = (
    "answer", "responses", "response", "answer_text", "actual_output", "output", "prediction",
    "generated_answer", "model_answer", "model_output", "model_response", "predicted_answer", "completion",
    "generation", "outputs", "result",
)  # fmt: skip
CONTEXTS = (
    "contexts", "retrieved_contexts", "retrieval_context", "context", "passages",
    "retrieved_context", "retrieved_passages", "source_documents", "retrieved_documents", "retrieved_docs",
)  # fmt: skip
REFERENCE = (
    "ground_truth", "ground_truths", "reference", "reference_answer", "expected_output", "key",
    "correct_answer", "gold_answer", "expected_answer", "expected_response", "reference_answers", "gold_answers",
    "golden_answer", "golden_answers", "truth",
)  # fmt: skip
HISTORY = ("history", "chat_history", "conversation_history", "previous_messages")
PASSAGE_ID = ("pid", "passage_id", "docid", "doc_id", "id")  # in MS MARCO v2, docid is the parent document
PASSAGE = ("passage", "segment", "text", "contents", "content", "body", "page_content")
TIMESTAMP = ("timestamp", "time", "created_at", "datetime", "request_time", "start_time")
COMMIT = ("commit", "git_commit", "commit_sha", "commit_hash", "commit_id", "git_sha", "git_hash", "sha")
CHECKS = ("contains", "not_contains", "matches", "is_json")

_LATENCY = ("latency", "response_time", "execution_time", "completion_time", "elapsed", "elapsed_time")
_DURATION = (*_LATENCY, "duration", "time")
_CONVERSATION = ("conversation", "conv", "dialog", "dialogue", "chat", "thread")

# These three map each meaning that a user can give to a column to the usual names of that column.
TOPIC_COLUMNS: dict[str, Names] = {
    "id": (*TOPIC_ID, "request_id"),
    "question": (*QUESTION, "text", "title"),
    "ground_truth": ("references", *REFERENCE, "gold", "answers", "answer"),
    "answerable": ("answerable", "is_answerable", "answerability"),
    "is_impossible": ("is_impossible",),
    "history": HISTORY,
    "messages": ("messages", "conversations", "turns"),
    "conversation": (*(f"{name}_id" for name in _CONVERSATION), "conversation"),
    **{check: (check,) for check in CHECKS},
    "expected_tools": ("expected_tools", "expected_tool_calls", "reference_tool_calls"),
    "turn": ("turn", "turn_id", "turn_index", "turn_number", "turn_no"),
}
ANSWER_COLUMNS: dict[str, Names] = TOPIC_COLUMNS | {
    "id": TOPIC_ID,  # here, `request_id` identifies a call
    "system": RUN,
    "question": QUESTION,
    "answer": (*ANSWER, "text"),
    "as_written": ("as_written",),
    "ground_truth": REFERENCE,
    "contexts": CONTEXTS,
    "references": ("references",),
    "steps": ("steps", "tool_calls", "tools_called"),
    "context_ids": ("context_ids", "retrieved_context_ids"),
    "relevant_ids": ("relevant_ids", "reference_context_ids"),
    "latency_s": tuple(f"{time}_{unit}" for time in _DURATION for unit in ("s", "sec", "secs", "seconds")),
    "latency_ms": tuple(f"{time}_{unit}" for time in _DURATION for unit in ("ms", "millis", "milliseconds")),
    "latency": _LATENCY,
    "cost": ("cost", "cost_usd", "cost_eur", "total_cost", "token_cost"),
    "tokens": ("tokens", "total_tokens", "token_count", "tokens_used"),
    "prompt_tokens": ("prompt_tokens", "input_tokens", "input_token_count"),
    "reply_tokens": ("reply_tokens", "completion_tokens", "output_tokens", "output_token_count"),
    "error": ("error", "error_message", "error_msg", "exception"),
}
_PLAIN = "rows title url date score rank label grade nugget importance sub_narrative criterion weight axis annotator"
OTHER_COLUMNS: dict[str, Names] = {"passage_id": PASSAGE_ID, "text": PASSAGE}
OTHER_COLUMNS |= {name: (name,) for name in _PLAIN.split()}

# A line of a file is recognised as its header by these names.
HEADER_NAMES = {*TOPIC_ID, *QUESTION, *RUN, *ANSWER, *CONTEXTS, *REFERENCE, *PASSAGE_ID, *PASSAGE}
HEADER_NAMES |= {"title", "references", "messages", "inputs_question", "span_kind"}
HEADER_NAMES |= {"nugget", "importance", "criterion", "item", "rubric", "label"}


@lru_cache(maxsize=32_768)  # several times the columns that a table may have, as every row asks for each
def column_name(written: str) -> str:
    """Normalise a column's name, so that `Topic ID`, `topicId` and `topic-id` all become `topic_id`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", written)).strip("_").lower()


def column_argument(meaning: str, path: str = "NAME") -> str:
    """Return the argument that gives a column a meaning, as the user would type it."""
    return argument("columns", {meaning: path})
