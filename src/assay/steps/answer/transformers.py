"""Models from the Hugging Face hub or a folder, decoded greedily, on a GPU if there is one."""

from collections.abc import Sequence
from functools import cached_property
from itertools import cycle, groupby
from typing import Any

from assay.models.pretrained import Pretrained
from assay.records import Failure, Message
from assay.steps.answer.protocol import AnswerTask, System


class TransformersSystem(System):
    def __init__(self, model: str) -> None:
        self.model = Pretrained(model)
        self.name = model.rstrip("/\\").replace("\\", "/").rpartition("/")[2]

    def settings(self) -> dict[str, Any]:
        return {"system": f"hf:{self.model.name}", "revision": self.model.revision, "decoding": "greedy"}

    def prepare(self) -> None:
        _ = self._loaded

    def answer(self, task: AnswerTask) -> str | Failure:
        if not (task.history and self._loaded[0].chat_template and task.history[0].role == "user"):
            return self.reply([task.prompt_with_history], task.most_tokens)
        said = groupby((*task.history, Message("user", task.prompt)), key=lambda message: message.role)
        return self.reply(
            ["\n\n".join(message.content for message in run) for _, run in said], task.most_tokens
        )

    def reply(self, turns: Sequence[str], most_tokens: int) -> str | Failure:
        """`turns` are the user's and the model's by turns, the user's first and last."""
        tokenizer, model = self._loaded
        is_decoder = not self._config.is_encoder_decoder
        text = "\n\n".join(turns)
        if has_template := bool(is_decoder and tokenizer.chat_template):
            messages = [
                {"role": role, "content": turn} for role, turn in zip(cycle(["user", "assistant"]), turns)
            ]
            text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        # Only the ids: some tokenizers, such as Galactica's, add fields that their model refuses.
        ids = tokenizer(
            text, return_tensors="pt", add_special_tokens=not has_template, verbose=False
        ).input_ids
        room = getattr(self._config, "max_position_embeddings", None)
        if room and ids.shape[1] + is_decoder * most_tokens > room:
            return Failure("too long", f"The prompt and its answer do not fit the model's {room:,} tokens.")
        ids = ids.to(model.device)
        output = model.generate(
            ids,
            attention_mask=ids.new_ones(ids.shape),
            max_new_tokens=most_tokens,
            do_sample=False,
            num_beams=1,
            pad_token_id=tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id,
        )
        return str(tokenizer.decode(output[0, is_decoder * ids.shape[1] :], skip_special_tokens=True)).strip()

    @cached_property
    def _config(self) -> Any:
        return self.model.load("AutoConfig")

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        kind = "AutoModelForSeq2SeqLM" if self._config.is_encoder_decoder else "AutoModelForCausalLM"
        return self.model.load("AutoTokenizer"), self.model.on_best_device(kind)
