"""Column names."""

import re
from collections.abc import Sequence
from functools import lru_cache

Names = Sequence[str]
NOTHING = (
    "",
    "nan",
    "n/a",
    "na",
    "none",
    "null",
    "-",
)  # what people write in a cell that they mean to be empty
TASK = "eval task"  # a column that says which task a harness's sample is from; each task numbers its own

# What tools and people call each column, the likeliest first.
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
ANSWERABLE = ("answerable", "is_answerable", "answerability")
HISTORY = ("history", "chat_history", "conversation_history", "previous_messages")
MESSAGES = ("messages", "conversations", "turns")
PASSAGE_ID = ("pid", "passage_id", "docid", "doc_id", "id")  # in MS MARCO v2, docid is the parent document
PASSAGE = ("passage", "segment", "text", "contents", "content", "body", "page_content")
_OF_JUDGING = ("nugget", "importance", "criterion", "item", "rubric", "label")
_OTHERS = ("title", "references", "messages", "inputs_question", "span_kind", *_OF_JUDGING)
KNOWN_NAMES = frozenset(
    (*TOPIC_ID, *QUESTION, *RUN, *ANSWER, *CONTEXTS, *REFERENCE, *PASSAGE_ID, *PASSAGE, *_OTHERS)
)


@lru_cache(maxsize=4096)
def column_name(written: str) -> str:
    """`Topic ID`, `topicId` and `topic-id` are all `topic_id`."""
    return re.sub(r"[\W_]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", written)).strip("_").lower()


CHECKS = ("contains", "not_contains", "matches", "is_json")

_TIMES = ("latency", "response_time", "execution_time", "completion_time", "elapsed", "elapsed_time")
_WITH_UNIT = (*_TIMES, "duration", "time")
_CONVERSATIONS = ("conversation", "conv", "dialog", "dialogue", "chat", "thread")

TOPIC_COLUMNS: dict[str, Names] = {
    "id": (*TOPIC_ID, "request_id"),
    "question": (*QUESTION, "text", "title"),
    "ground_truth": ("references", *REFERENCE, "gold", "answers", "answer"),
    "answerable": ANSWERABLE,
    "is_impossible": ("is_impossible",),
    "history": HISTORY,
    "messages": MESSAGES,
    "conversation": (*(f"{name}_id" for name in _CONVERSATIONS), "conversation"),
    **{check: (check,) for check in CHECKS},
    "expected_tools": ("expected_tools", "expected_tool_calls", "reference_tool_calls"),
    "turn": ("turn", "turn_id", "turn_index", "turn_number", "turn_no"),
}
ANSWER_COLUMNS: dict[str, Names] = TOPIC_COLUMNS | {
    "id": TOPIC_ID,  # here a `request_id` is a call's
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
    "latency_s": tuple(f"{time}_{unit}" for time in _WITH_UNIT for unit in ("s", "sec", "secs", "seconds")),
    "latency_ms": tuple(f"{time}_{unit}" for time in _WITH_UNIT for unit in ("ms", "millis", "milliseconds")),
    "latency": _TIMES,
    "cost": ("cost", "cost_usd", "cost_eur", "total_cost", "token_cost"),
    "tokens": ("tokens", "total_tokens", "token_count", "tokens_used"),
    "prompt_tokens": ("prompt_tokens", "input_tokens", "input_token_count"),
    "reply_tokens": ("reply_tokens", "completion_tokens", "output_tokens", "output_token_count"),
    "error": ("error", "error_message", "error_msg", "exception"),
}
_PLAIN = "rows title url date score rank label grade nugget importance sub_narrative criterion weight axis annotator"
OTHER_COLUMNS: dict[str, Names] = {"passage_id": PASSAGE_ID, "text": PASSAGE}
OTHER_COLUMNS |= {name: (name,) for name in _PLAIN.split()}

CALL_ERROR = "call error"
"""The column under which a failed row's error is stored with its answer."""

TIMESTAMP = ("timestamp", "time", "created_at", "datetime", "request_time", "start_time")
COMMIT = ("commit", "git_commit", "commit_sha", "commit_hash", "commit_id", "git_sha", "git_hash", "sha")
