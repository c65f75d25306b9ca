"""A unit is what a rubric has one item for. Only these classes know one kind of item from another."""

from functools import lru_cache

from assay.data.units.answers import AnswerUnit, CitationUnit, CriterionUnit, NuggetUnit, SentenceUnit
from assay.data.units.pairs import AnswerPairUnit, StatementPairUnit
from assay.data.units.passages import PassageNuggetUnit, PassageUnit
from assay.data.units.references import ReferenceClaimUnit
from assay.data.units.unit import Unit
from assay.errors import AssayError
from assay.rubrics.rubric import Rubric, UnitName

# A rubric that names no unit has the first whose `needs` are among its fields.
UNITS: dict[UnitName, type[Unit]] = {
    "answer pair": AnswerPairUnit,
    "statement pair": StatementPairUnit,
    "passage nugget": PassageNuggetUnit,
    "nugget": NuggetUnit,
    "criterion": CriterionUnit,
    "key claim": ReferenceClaimUnit,
    "citation": CitationUnit,
    "sentence": SentenceUnit,
    "answer": AnswerUnit,
    "passage": PassageUnit,
}


@lru_cache(maxsize=256)
def unit_of(rubric: Rubric) -> Unit:
    """Raises AssayError where a study cannot give the rubric's fields. Optional ones may be another unit's."""
    fitting = (name for name, unit in UNITS.items() if set(unit.needs) <= set(rubric.fields))
    unit = UNITS[name := rubric.unit or next(fitting, "answer")]
    known = {field for each in UNITS.values() for field in each.fields}
    strange = [field for field in rubric.fields if field not in unit.fields]
    if strange := strange + [field for field in rubric.optional if field not in known]:
        raise AssayError(
            f"A study has no items with the fields of {rubric.name!r}: for each {name} it has "
            f"{', '.join(unit.fields)}, but no `{strange[0]}`. docs/rubrics.md lists the units."
        )
    if not (rubric.unit or set(unit.needs) <= set(rubric.fields)):
        raise AssayError(
            f'A study has no items with the fields of {rubric.name!r} alone. Add "answer", or a `unit`.'
        )
    return unit(rubric)
