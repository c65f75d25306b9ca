"""Why a connection failed, with the proxy and certificate settings that may be to blame."""

import os
import re
from pathlib import Path

from assay.text.redaction import redacted
from assay.wording import some

_PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")


def describe_connection_error(error: BaseException | str) -> str:
    """Return whole sentences on the error. They name proxy variables, but never quote a value with a password."""
    cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    proxies = sorted(name for name, value in os.environ.items() if value and name.upper() in _PROXY_VARIABLES)
    if any("@" in os.environ[name] for name in proxies):
        cause = re.sub("'.*'", "'…'", cause)
    sentences = [f"{redacted(cause)}."]
    certificates = os.environ.get("SSL_CERT_FILE")
    if certificates and not Path(certificates).is_file():
        sentences.append(f"SSL_CERT_FILE names {certificates}, which is no file. Correct it, or unset it.")
    elif re.search("certificate|X509|PEM", cause):
        sentences.append("Check that SSL_CERT_FILE names a PEM file with the server's certificate authority.")
    if proxies:
        sentences.append(f"Check the proxy settings in {some(proxies, 8)}.")
    return " ".join(sentences)
