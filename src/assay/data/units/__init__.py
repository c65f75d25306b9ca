"""A unit is what a rubric has one item for, such as an answer. Only these classes tell kinds of item apart."""

from functools import lru_cache

from assay.data.units.answers import AnswerUnit, CitationUnit, CriterionUnit, NuggetUnit, SentenceUnit
from assay.data.units.pairs import AnswerPairUnit, StatementPairUnit
from assay.data.units.passages import PassageNuggetUnit, PassageUnit
from assay.data.units.references import ReferenceClaimUnit
from assay.data.units.unit import Unit
from assay.errors import AssayError
from assay.rubrics.rubric import Rubric, UnitName

# A rubric that names no unit gets the first unit whose `needs` are among its fields.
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
    """Return a rubric's unit. Refuse a rubric that needs a field which a study cannot provide."""
    fitting = (name for name, unit in UNITS.items() if set(unit.needs) <= set(rubric.fields))
    name = rubric.unit or next(fitting, "answer")
    unit, known = UNITS[name], {field for each in UNITS.values() for field in each.fields}
    unknown = [field for field in rubric.fields if field not in unit.fields]
    unknown += [field for field in rubric.optional if field not in known]  # these may be another unit's
    if unknown:
        raise AssayError(
            f"A study has no items with the fields of {rubric.name!r}: for each {name} it has "
            f"{', '.join(unit.fields)}, but no `{unknown[0]}`. docs/rubrics.md lists the units."
        )
    if not (rubric.unit or set(unit.needs) <= set(rubric.fields)):
        raise AssayError(
            f'A study has no items with the fields of {rubric.name!r} alone. Add "answer", or a `unit`.'
        )
    return unit(rubric)
