"""Finds URLs in text, and tells when two spellings are the same URL."""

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
_TRACKING_PARAMETER = re.compile(
    r"utm_\w*|\w{1,4}clid|[gw]braid|mc_[ce]id|_g[al]|_hs\w+|srsltid|igshid|mkt_tok|ref(?:_src)?"
)


@lru_cache(maxsize=4096)  # each run cites the same pages
def canonical_url(url: str) -> tuple[str, str]:
    """Return the URL's page and its fragment, in a canonical spelling.

    The scheme, `www.`, letter case, escapes, a trailing slash, the order of parameters and tracking parameters
    make no difference. A fragment such as `#/loans` selects an app's page, and so counts as part of the page.
    """
    parts = _PARTS.fullmatch(url.casefold().replace("&amp;", "&"))
    assert parts  # every part is optional
    parameters = parse_qsl(parts["query"] or "", keep_blank_values=True)
    query = urlencode(sorted(pair for pair in parameters if not _TRACKING_PARAMETER.fullmatch(pair[0])))
    path = re.sub(r"/index\.html?$", "", unquote(parts["path"] or "").casefold()).rstrip("/")
    page, fragment = parts["host"] + path + (f"?{query}" if query else ""), parts["fragment"] or ""
    return (page + fragment.rstrip("/"), "") if fragment.startswith(("#/", "#!")) else (page, fragment)
