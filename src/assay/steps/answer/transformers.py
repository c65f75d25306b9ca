"""Run a model from the Hugging Face hub or a folder as a system under test, with greedy decoding."""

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
        _ = self.model.tokenizer, self._network

    def answer(self, task: AnswerTask) -> str | Failure:
        turns = [task.prompt_with_history]
        if task.history and self.model.tokenizer.chat_template and task.history[0].role == "user":
            by_role = groupby((*task.history, Message("user", task.prompt)), key=lambda message: message.role)
            turns = ["\n\n".join(message.content for message in messages) for _, messages in by_role]
        return self.reply(turns, task.max_tokens)

    def reply(self, turns: Sequence[str], max_tokens: int) -> str | Failure:
        """Continue a conversation whose turns alternate, starting and ending with the user's."""
        tokenizer, is_decoder = self.model.tokenizer, not self.model.config.is_encoder_decoder
        text, has_template = "\n\n".join(turns), bool(is_decoder and tokenizer.chat_template)
        if has_template:
            roles = cycle(["user", "assistant"])
            messages = [{"role": next(roles), "content": turn} for turn in turns]
            text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        # Only the ids are kept: some tokenizers, such as Galactica's, add fields that their model refuses.
        encoded = tokenizer(text, return_tensors="pt", add_special_tokens=not has_template, verbose=False)
        ids = encoded.input_ids
        context = getattr(self.model.config, "max_position_embeddings", None)
        if context and ids.shape[1] + is_decoder * max_tokens > context:
            return Failure("too long", f"The prompt and answer do not fit the model's {context:,} tokens.")
        ids = ids.to(self._network.device)
        output = self._network.generate(
            ids,
            attention_mask=ids.new_ones(ids.shape),
            max_new_tokens=max_tokens,
            do_sample=False,
            num_beams=1,
            pad_token_id=tokenizer.eos_token_id if tokenizer.pad_token_id is None else tokenizer.pad_token_id,
        )
        return str(tokenizer.decode(output[0, is_decoder * ids.shape[1] :], skip_special_tokens=True)).strip()

    @cached_property
    def _network(self) -> Any:
        is_seq2seq = self.model.config.is_encoder_decoder
        return self.model.on_best_device("AutoModelForSeq2SeqLM" if is_seq2seq else "AutoModelForCausalLM")
