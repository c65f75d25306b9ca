"""Which encoding a user's file has."""

from assay.progress import log

EVIDENCE = 16_000_000  # bytes at the start of a file that its encoding is told from


def encoding_of(start: bytes, name: object) -> str:
    """For a file that starts so. Outside Unicode that is a guess, and the user is told."""
    from chardet import EncodingEra, detect

    found = detect(start, encoding_era=EncodingEra.MODERN_WEB, max_bytes=EVIDENCE)["encoding"]
    if found is None or found == "ascii":
        return "utf-8"
    if not found.lower().startswith("utf"):
        log.warning(f"{name} is not UTF-8, and was read as {found}. If letters look wrong, save it as UTF-8.")
    return found
