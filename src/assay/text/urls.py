"""Web addresses in text, and when two spellings are the same address."""

import re
from functools import lru_cache
from urllib.parse import parse_qsl, unquote, urlencode

URL = re.compile(
    r"(?:(?i:https?://|\bwww\.)|(?<![\w.@/-])(?:[a-z\d-]{1,63}\.){1,5}(?:com|org|net|gov|edu|io)/)"
    r"(?:[^\s<>()\[\]\"`|，。；（）]|\([^\s()]{0,99}\))+(?<![.,;:!?*'’”])"
)
_PARTS = re.compile(
    r"(?:https?://)?(?:www\.)?(?P<host>[^/?#]*?)(?::80|:443)?(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?P<fragment>#.*)?",
    re.DOTALL,
)
_TRACKING = re.compile(
    r"utm_\w*|\w{1,4}clid|[gw]braid|mc_[ce]id|_g[al]|_hs\w+|srsltid|igshid|mkt_tok|ref(?:_src)?"
)


def is_address(text: str) -> bool:
    """Return whether the text opens with a web address."""
    return bool(URL.match(text))


@lru_cache(maxsize=4096)  # each run cites the same pages
def canonical(address: str) -> tuple[str, str]:
    """Return the page and the fragment, in one spelling.

    The scheme, `www.`, letter case, escapes, a closing slash, the order of parameters and those that only track
    visitors make no difference. A fragment such as `#/loans` chooses an app's page, and so is part of the page.
    """
    parts = _PARTS.fullmatch(address.casefold().replace("&amp;", "&"))
    assert parts  # every part is optional
    query = parse_qsl(parts["query"] or "", keep_blank_values=True)
    kept = urlencode(sorted(pair for pair in query if not _TRACKING.fullmatch(pair[0])))
    path = re.sub(r"/index\.html?$", "", unquote(parts["path"] or "").casefold()).rstrip("/")
    page, fragment = parts["host"] + path + (f"?{kept}" if kept else ""), parts["fragment"] or ""
    return (page + fragment.rstrip("/"), "") if fragment.startswith(("#/", "#!")) else (page, fragment)
