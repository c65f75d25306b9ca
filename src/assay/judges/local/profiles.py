"""A profile names the models and the calibrations that the rubrics' methods use."""

from typing import NamedTuple

from assay.judges.local.calibration import Calibration, calibrations
from assay.models.local import hub
from assay.models.local.hub import Model
from assay.models.local.language import ENGLISH
from assay.models.local.protocols import Verifier
from assay.models.local.verifier import verifier_of


class Profile(NamedTuple):
    verifier: Verifier
    fitted_as: tuple[str, ...]  # its names in calibrations.json; the first that a rubric has there counts
    embedder: Model = hub.EMBEDDER
    reranker: Model = hub.RERANKER
    language_model: Model = hub.LANGUAGE_MODEL
    is_english: bool = True

    def calibration(self, name: str) -> Calibration:
        fitted = calibrations()[name]
        return next(fitted[key] for key in self.fitted_as if key in fitted)

    def for_language(self, language: str) -> "Profile":
        if language == ENGLISH:
            return self
        return self._replace(
            fitted_as=(f"{self.fitted_as[0]}, other languages", "other languages", *self.fitted_as),
            embedder=hub.MULTILINGUAL_EMBEDDER,
            reranker=hub.MULTILINGUAL_RERANKER,
            is_english=False,
        )

    def in_every_language(self) -> list["Profile"]:
        """Return one profile for each set of models and calibrations that some language has."""
        return [self, self.for_language("de")]


def profile_named(judge: str) -> Profile:
    model = hub.BASE_VERIFIER if judge == "local:fast" else hub.LARGE_VERIFIER
    return Profile(verifier_of(model), (model.updates, "all"))
