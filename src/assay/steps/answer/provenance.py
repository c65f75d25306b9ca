"""Record which system made a run, and keep one run from mixing two systems' answers."""

import os
import subprocess
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from assay.data.releases import past_runs
from assay.data.snapshot import Snapshot
from assay.data.store.tables import VERSIONS
from assay.data.versions import now
from assay.errors import AssayError
from assay.judges.fingerprint import changed_names
from assay.progress import log
from assay.records import RunOrigin, Version, as_asked, digest_of
from assay.steps.answer.tasks import AnswerOptions
from assay.text.redaction import redacted
from assay.wording import argument, call

_HASH_SETTINGS = ("code", "uses", "revision", "query")  # `keep` overrides a change in these, and in no others


def run_version(snapshot: Snapshot, run: str, settings: dict[str, Any], options: AnswerOptions) -> Version:
    """Return the version to record for a run, marked as interrupted. The user's details override ours."""
    if options.again and run == snapshot.release:
        raise AssayError(
            f"{run} is pinned as the release, so its answers stay. Name a new run with {argument('run')}."
        )
    kind, _, model = settings["system"].partition(":")
    is_model = kind in ("openai", "hf")
    details = {"model": model, "prompt": digest_of(settings["prompt"])[:7]} if is_model else {}
    details |= {name: redacted(str(value)) for name, value in options.details.items()}
    commit = details.pop("commit") if "commit" in details else _git_commit(snapshot.db.path)
    if options.again or not _has_answers(snapshot, run):
        return Version(run, now(), commit, options.version_of, details, is_interrupted=True)
    is_incomplete = any((run, topic) not in snapshot.answers for topic in snapshot.topics)
    if is_incomplete and run in past_runs(snapshot) and not options.keep:
        raise AssayError(
            f"{run} is the release or an older version, and the system may have changed since. Make a new "
            f"version; or, if the system is still the same, use {call('answer', keep=True)}."
        )
    stored = VERSIONS.get(snapshot.db, run) or Version(run)
    return replace(stored, details=stored.details | details, is_interrupted=True)


def run_origin(snapshot: Snapshot, run: str, settings: dict[str, Any], options: AnswerOptions) -> RunOrigin:
    """Return the settings to store with a run. Raise AssayError if its earlier answers are another system's."""
    if options.again or not _has_answers(snapshot, run):
        return RunOrigin(run, settings)
    stored = snapshot.systems[run].settings if run in snapshot.systems else {}
    old = as_asked(stored)
    problem, system = _conflict(run, old, settings, options.keep), options.version_of
    if problem and system:
        problem = f"{system} has changed since {run} began, so {run} cannot be resumed. Make a new version."
    if problem:
        raise AssayError(problem)
    if "code" in settings and "code" not in old:
        log.warning(
            f"Whether the source has changed since {run}'s answers were stored is not known. "
            f"If it has, give {argument('again', True)}."
        )
        return RunOrigin(run, stored)
    # The stored settings are kept, since they say which parameters the server refused.
    return RunOrigin(run, stored | {name: settings[name] for name in _HASH_SETTINGS if name in settings})


def _conflict(run: str, old: dict[str, Any], new: dict[str, Any], keep: bool) -> str | None:
    """Return why a run that began under the `old` settings cannot go on under the `new` ones, if it cannot."""
    changed, system = [name for name in new | old if old.get(name) != new.get(name)], new["system"]
    remedy = f"Give {argument('again', True)} to answer anew, or {argument('run')} to name a new run"
    if others := [name for name in changed if name not in _HASH_SETTINGS]:
        how = f"with another {', '.join(others)}" if old else "from a file"
        return f"The run {run!r} was made {how}. {remedy}."
    if keep:
        return None
    if "revision" in changed:
        was = old.get("revision") or "an unknown one"
        problem = f"{system} is at revision {new['revision']}, and {run}'s answers are from {was}"
    elif "query" in changed:
        problem = f"{run}'s answers may be from another query of {system}"
    elif "code" in changed and "code" in old:
        where = changed_names(old, new)
        problem = f"The source of {system} has changed{where} since {run}'s answers were stored"
    else:
        return None
    return f"{problem}. {remedy}; or {argument('keep', True)}, if the answers would be the same."


def _has_answers(snapshot: Snapshot, run: str) -> bool:
    return any(name == run for name, _ in snapshot.answers)


def _git_commit(study: Path | None) -> str:
    """Return the commit of the working folder, with `+` if a tracked file other than the study's has changed."""

    def git(*arguments: str) -> str:
        return os.fsdecode(subprocess.check_output(["git", *arguments], stderr=subprocess.DEVNULL)).strip()

    try:
        commit, changed = git("rev-parse", "--short", "HEAD"), git("diff", "--name-only", "-z", "HEAD")
    except (OSError, subprocess.CalledProcessError):  # there is no git, or no repository
        return ""
    own = (study.name, study.with_suffix(".html").name) if study else ()
    return commit + "+" * any(Path(path).name not in own for path in changed.split("\0") if path)
