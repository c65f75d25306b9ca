"""Find the versions of a project's systems, and pin one run as the study's release."""

from collections.abc import Sequence

from assay.data.parts import Part
from assay.data.snapshot import Snapshot
from assay.data.store.changes import Operation, recording
from assay.data.store.tables import pinned_release, set_pinned_release
from assay.data.texts import StudyTexts
from assay.data.versions import unread_time, without_numbers
from assay.errors import AssayError, check_runs
from assay.progress import log
from assay.records import digest_of, repeated_run
from assay.wording import call, counted, some


def pin(study: StudyTexts, name: str | None) -> str:
    """Pin a run as the release, or unpin it if the name is empty. Return a sentence that says what was done."""
    run = None if name == "" else run_named(study, name)
    if run in incomplete_runs(study):
        raise AssayError(
            f"{run} lacks answers, as calls to it failed or it was interrupted. Get those answers before you pin it."
        )
    former = f", in place of {study.release}" if study.release not in (None, run) else ""
    outcome = f"{run} is now the release{former}." if run else "No release is pinned now."
    with recording(study.db, Operation("pin", run or "no release", outcome)):
        set_pinned_release(study.db, run, _digests(study, run))
    return outcome


def unchanged_release(study: StudyTexts) -> str | None:
    """Return the release. Refuse if its answers changed, because that would move the baseline unnoticed."""
    run, pinned = pinned_release(study.db)
    if run is None:
        return None
    digests = _digests(study, run)
    if not digests:
        raise AssayError(
            f"The release, {run}, has answered none of the present questions. Read the newest version's answers, "
            f"and pin it with {call('pin')}."
        )
    changed = sum(digests.get(topic, digest) != digest for topic, digest in pinned.items())
    if changed:
        raise AssayError(
            f"{run} has changed on {counted(changed, 'topic')} since it was pinned as the release. "
            f"Take that back with {call('undo')}, or accept it with {call('pin', run)}."
        )
    return run


def incomplete_runs(study: StudyTexts) -> set[str]:
    """Return the runs that have a failed call, or that were interrupted."""
    interrupted = {run for run, version in study.versions.items() if version.is_interrupted}
    return interrupted | {run for run, _ in study.unfinished}


def _digests(study: StudyTexts, run: str | None) -> dict[str, str]:
    """Hash the run's answer or ranking for each topic."""
    ranked = {t: digest_of(ranking.passages) for (own, t), ranking in study.rankings.items() if own == run}
    return ranked | {t: digest_of(answer.text) for (own, t), answer in study.answers.items() if own == run}


def versions_by_system(study: StudyTexts) -> dict[str, list[str]]:
    """Return each system's runs, oldest first. Runs that no project made are listed under an empty name."""
    systems: dict[str, list[str]] = {}
    for version in study.versions.values():
        systems.setdefault(version.system, []).append(version.run)
    return systems


def is_history(study: StudyTexts, runs: Sequence[str]) -> bool:
    """Return whether the runs' order is known: each has its own time, or their names differ only in numbers."""
    versions = [study.versions[run] for run in runs]
    is_timed = len({version.time for version in versions}) == len(runs)
    is_numbered = len(set(map(without_numbers, runs))) == 1
    return (is_timed or is_numbered) and not any(map(unread_time, versions))


def next_version(study: StudyTexts, system: str) -> str:
    """Return the name for a system's next run: `bot-1`, `bot-2` and so on."""
    numbers = (run.removeprefix(f"{system}-") for run in study.runs if run.startswith(f"{system}-"))
    return f"{system}-{max((int(number) for number in numbers if number.isdecimal()), default=0) + 1}"


def pin_if_first(study: StudyTexts, run: str) -> None:
    """Pin a system's first complete version, unless the study has a release."""
    if study.release is not None:
        return
    incomplete = incomplete_runs(study)
    if run not in incomplete and incomplete.issuperset(earlier_versions(study, run)):
        log.info(f"{pin(study, run)} The gate compares later versions with it, until {call('pin')} moves it.")


def run_named(study: StudyTexts, name: str | None) -> str:
    """Return the run with this name, or the newest version of the system with this name, or by default the newest."""
    systems = versions_by_system(study)
    if name is None:
        if not study.versions:
            raise AssayError(f"The study has no runs yet. Run {call('evaluate')} first.")
        *_, newest = study.versions.values()
        if not (newest.system or is_history(study, systems[""])):
            raise AssayError(
                f"assay cannot tell which run is the newest. Name one of {some(study.runs, 20)}."
            )
        return newest.run
    if name and name in systems and name not in study.runs:
        return systems[name][-1]
    check_runs([name], study.runs, "answers or rankings")
    return name


def earlier_versions(study: StudyTexts, run: str) -> list[str]:
    """Return the runs of the same system that came before this one, oldest first."""
    runs = next((runs for runs in versions_by_system(study).values() if run in runs), [run])
    return runs[: runs.index(run)]


def past_runs(study: StudyTexts) -> set[str]:
    """Return the release, and each version of a named system that has a newer one."""
    return _all_but_newest(study, 1) | ({study.release} if study.release else set())


def _all_but_newest(study: StudyTexts, count: int) -> set[str]:
    systems = versions_by_system(study) if study.has_named_systems else {}
    return {run for system, runs in systems.items() if system for run in runs[:-count]}


def runs_to_diff(study: StudyTexts, old: str | None, new: str | None) -> tuple[str, str]:
    """Return the two runs to compare. The defaults are the newest run, and the version before it."""
    new = run_named(study, new)
    if old is not None:
        return run_named(study, old), new
    if earlier := earlier_versions(study, new):
        return earlier[-1], new
    raise AssayError(
        f"{new} has no earlier version. Run {call('evaluate')} again after a change, or name two runs."
    )


def current_runs(study: StudyTexts) -> list[str]:
    """List the runs that a verdict covers by default. Of a project's versions, the last two and the release count."""
    older = _all_but_newest(study, 2) - {study.release}
    return [run for run in study.runs if run not in older and repeated_run(run) not in older]


def without_older_versions(snapshot: Snapshot) -> Snapshot:
    """Return the part of the study that has its current runs."""
    runs = current_runs(snapshot)
    if len(runs) == len(snapshot.runs):
        return snapshot
    part = Part(snapshot, runs)
    part.selection, part.where, part.with_older_versions = snapshot.selection, snapshot.where, snapshot
    return part
