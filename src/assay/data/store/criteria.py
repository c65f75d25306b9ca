"""Weighted rubrics. They are kept with the nugget lists, as versions, under a kind of maker of their own."""

import msgspec

from assay.data.store.database import Database
from assay.data.store.nuggets import STANDING, add_version
from assay.records import CriterionList

RUBRIC = "criterion lists"  # what their makers are filed under, among the sources

_LIST = msgspec.json.Decoder(CriterionList)


def newest_criteria(db: Database, only: str | None = None) -> dict[str, CriterionList]:
    rows = db.query(
        f"SELECT topic, nuggets FROM {STANDING} AND (?2 IS NULL OR topic = ?2) ORDER BY nugget_lists.rowid",
        RUBRIC,
        only,
    )
    return {topic: _LIST.decode(record) for topic, record in dict(rows).items()}


def add_criteria(db: Database, listed: CriterionList, source: int) -> None:
    add_version(db, listed.topic, listed, source=source, origin="file")
