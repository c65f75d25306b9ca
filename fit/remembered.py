"""Caches the verifier's verdicts on disk, since they take an hour to compute and only seconds to fit to."""

import pickle
import sqlite3
from collections.abc import Sequence
from contextlib import AbstractContextManager
from threading import Lock
from unittest.mock import patch

from assay.judges.local.profiles import JudgeProfile, profile_named
from assay.models.local.protocols import ClaimRequest, ClaimVerdict, Verifier
from assay.progress import progress
from assay.records import digest_of
from assay.settings import cache_folder

BATCH_SIZE = 200


class CachingVerifier:
    def __init__(self, verifier: Verifier) -> None:
        self._verifier, self.id = verifier, verifier.id
        cache_folder().mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(cache_folder() / "verdicts.db", timeout=60, check_same_thread=False)
        self._writing = Lock()  # the drafter's threads share the connection
        self._db.execute("CREATE TABLE IF NOT EXISTS verdicts (request TEXT PRIMARY KEY, verdicts BLOB)")

    def verify(self, requests: Sequence[ClaimRequest]) -> list[list[ClaimVerdict]]:
        new = sorted({request for request in requests if self._stored(request) is None}, key=repr)
        with progress("Verifying", len(new)) as advance:
            for start in range(0, len(new), BATCH_SIZE):
                batch = new[start : start + BATCH_SIZE]
                rows = zip(
                    map(self._key, batch), map(pickle.dumps, self._verifier.verify(batch)), strict=True
                )
                with self._writing, self._db:
                    self._db.executemany("INSERT OR REPLACE INTO verdicts VALUES (?, ?)", rows)
                advance(len(batch))
        return [self._stored(request) for request in requests]

    def _key(self, request: ClaimRequest) -> str:
        return digest_of([self.id, ascii(request).replace(" ", "·")])  # a digest would normalise white space

    def _stored(self, request: ClaimRequest) -> list[ClaimVerdict] | None:
        row = self._db.execute(
            "SELECT verdicts FROM verdicts WHERE request = ?", [self._key(request)]
        ).fetchone()
        return row and pickle.loads(row[0])


def cached_profile(judge: str) -> JudgeProfile:
    profile = profile_named(judge)
    return profile._replace(verifier=CachingVerifier(profile.verifier))


def remembered_verdicts() -> AbstractContextManager:
    """Return a context manager inside which this process's local judges use the cached verdicts."""
    return patch("assay.judges.local.profiles.profile_named", cached_profile)
