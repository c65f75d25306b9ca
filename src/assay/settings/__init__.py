"""Settings say how to reach a model. Arguments override the environment, which overrides `assay.toml`."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, TypedDict, Unpack

from msgspec import Meta, Struct
from platformdirs import user_cache_path

from assay.errors import AssayError
from assay.settings.project_file import FILE, ProjectKeys, check_keys, converted, read_file
from assay.wording import argument

CACHE_WRITE_MARKUP = 1.25  # on the input price, as OpenAI charges

Count = Annotated[int, Meta(ge=1)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]


class GivenSettings(TypedDict, total=False):
    """Every call that may use a model takes these settings. They, and `judge`, may also stand in `assay.toml`.

    Attributes:
        base_url: The chat server; by default `OPENAI_BASE_URL`, or OpenAI.
        api_key_env: The environment variable that holds the key. The key is never stored, logged or reported.
        concurrency: The most requests at once. A server that is overloaded gets fewer.
        timeout: The time limit of one request, in seconds from when it is sent.
        input_price: The price of a million prompt tokens, in any currency.
        output_price: The price of a million reply tokens.
        cached_price: The price of a million prompt tokens read from the server's cache; by default `input_price`.
        cache_write_price: The price of a million written to that cache; by default 1.25 times `input_price`.
        token_cap: Stop before this call spends more tokens. A request starts only if its longest reply would fit.
        cost_cap: Stop before this call costs more.
        reply_tokens: The longest reply to ask for. Reasoning models can need the default.
        list_size: The most items in one prompt.
        examples: How many items that people have labelled a chat judge is shown, with their notes.
        share: The share of items that `local+openai` sends to the server.
        prompts: A folder of your own prompts.
        parameters: Fields to add to every chat request. `temperature` is 0 unless you set it, or the model is
            Gemini 3 or later.
        drop_parameters: Names that are left out of every request, such as `temperature` or `max_tokens`.
        opponents: How many runs each is compared with on a topic, where items are pairs of answers.
        ray: A cluster's address, or `"local"`.
        repeat: Change this number to ask a chat server everything again, in place of reusing its stored replies.
    """

    base_url: str | None
    api_key_env: str | None
    concurrency: int | None
    timeout: float | None
    input_price: float | None
    output_price: float | None
    cached_price: float | None
    cache_write_price: float | None
    token_cap: int | None
    cost_cap: float | None
    reply_tokens: int | None
    list_size: int | None
    examples: int | None
    share: float | None
    prompts: str | os.PathLike[str] | None
    parameters: dict[str, Any] | None
    drop_parameters: Sequence[str] | None
    opponents: int | None
    ray: str | None
    repeat: int | None


class Settings(Struct, frozen=True):
    """These are the settings that are in force, checked and with their defaults."""

    judge: str = "local"
    base_url: str | None = None
    api_key_env: str = "OPENAI_API_KEY"
    concurrency: Count = 128
    timeout: Annotated[float, Meta(gt=0, le=1e6)] = 600
    input_price: Amount | None = None
    output_price: Amount | None = None
    cached_price: Amount | None = None
    cache_write_price: Amount | None = None
    token_cap: Count | None = None
    cost_cap: Amount | None = None
    reply_tokens: Count = 25_000
    list_size: Count = 20
    examples: Annotated[int, Meta(ge=0, le=200)] = 0
    share: Annotated[float, Meta(ge=0, le=1)] = 0.3
    prompts: str | None = None
    parameters: dict[str, Any] = {}
    drop_parameters: tuple[str, ...] = ()
    opponents: Count = 3
    ray: str | None = None
    repeat: Count = 1

    def cost(self, prompt_tokens: int, reply_tokens: int, cached: int = 0, written: int = 0) -> float | None:
        """Return the price of a call, of whose prompt tokens some were `cached` and some `written` to the cache."""
        if self.input_price is None or self.output_price is None:
            return None
        read_price = self.input_price if self.cached_price is None else self.cached_price
        write_price = self.cache_write_price
        if write_price is None:
            write_price = CACHE_WRITE_MARKUP * self.input_price
        prompt = (
            (prompt_tokens - cached - written) * self.input_price
            + cached * read_price
            + written * write_price
        )
        return (prompt + reply_tokens * self.output_price) / 1e6

    def highest_cost(self, prompt_tokens: int, reply_tokens: int) -> float:
        """Return the most that a call could cost, whatever the server does with its cache; or 0 without prices."""
        uses = (0, 0), (prompt_tokens, 0), (0, prompt_tokens)
        return max(self.cost(prompt_tokens, reply_tokens, *use) or 0 for use in uses)


KEYS = (*ProjectKeys.__struct_fields__, *Settings.__struct_fields__)
"""These keys may stand at the top of `assay.toml`, above any table."""


def cache_folder() -> Path:
    return Path(os.environ.get("ASSAY_CACHE") or user_cache_path("assay", appauthor=False))


def load_settings(**given: Unpack[GivenSettings]) -> Settings:
    """Merge the file, the environment and the arguments. An argument that is None counts as not given."""
    values = _from_file()
    if url := os.environ.get("OPENAI_BASE_URL"):
        values["base_url"] = url
    values |= {
        name: os.fspath(v) if isinstance(v, os.PathLike) else v for name, v in given.items() if v is not None
    }
    check_keys(values, Settings.__struct_fields__, "")
    settings = checked_settings(values, "")
    if settings.cost_cap is not None and settings.cost(0, 0) is None:
        raise AssayError(
            f"A cap on cost needs prices. Give {argument('input_price')} and {argument('output_price')}, "
            "each for a million tokens."
        )
    return settings


def settings_in_file() -> Settings:
    return checked_settings(_from_file(), f"{FILE}: ")


def _from_file() -> dict[str, Any]:
    values = read_file(Path(FILE))
    check_keys(values, KEYS, f"{FILE}: ")
    checked_settings(values, f"{FILE}: ")
    return {name: value for name, value in values.items() if name in Settings.__struct_fields__}


def checked_settings(values: dict[str, Any], where: str) -> Settings:
    settings = converted(values, Settings, where)
    for name, value in settings.parameters.items():
        try:
            json.dumps(value, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise AssayError(f"{where}the parameter `{name}` cannot be sent as JSON. Correct it.") from error
    return settings
