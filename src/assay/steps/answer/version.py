"""What `assay answer` records of the version that it asks."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from assay.data.versions import now
from assay.records import Version, digest_of
from assay.text.redaction import redacted

HASH_DIGITS = 7


def version_now(
    run: str, system: str, settings: Mapping[str, Any], details: Mapping[str, object], study: Path | None
) -> Version:
    """Describe a run that starts now. The user's `details` outrank what assay can tell, the commit too."""
    kind, _, model = settings["system"].partition(":")
    is_model = kind in ("openai", "hf")
    told = {"model": model, "prompt": digest_of(settings["prompt"])[:HASH_DIGITS]} if is_model else {}
    told |= {name: redacted(str(value)) for name, value in details.items()}
    commit = told.pop("commit") if "commit" in told else _commit(study)
    return Version(run, now(), commit, system, told)


def _commit(study: Path | None) -> str:
    """Return the commit of the working folder, with `+` if a tracked file other than the study's has changed."""
    try:
        commit, changed = _git("rev-parse", "--short", "HEAD"), _git("diff", "--name-only", "-z", "HEAD")
    except (OSError, subprocess.CalledProcessError):  # there is no git, or no repository
        return ""
    own = (study.name, study.with_suffix(".html").name) if study else ()
    return commit + "+" * any(Path(path).name not in own for path in changed.split("\0") if path)


def _git(*arguments: str) -> str:
    done = subprocess.run(["git", *arguments], capture_output=True, check=True, text=True, errors="replace")
    return done.stdout.strip()
