"""A profile names the models and the calibrations that a local judge uses."""

from typing import NamedTuple

from assay.judges.local.calibration import Calibration, calibrations
from assay.models.local import hub
from assay.models.local.protocols import Verifier
from assay.models.local.verifier import verifier_of


class JudgeProfile(NamedTuple):
    verifier: Verifier
    names: tuple[str, ...]  # its names in calibrations.json; each task uses the first that it has
    embedder: hub.Model = hub.EMBEDDER
    reranker: hub.Model = hub.RERANKER
    language_model: hub.Model = hub.LANGUAGE_MODEL
    is_english: bool = True

    def calibration(self, task: str) -> Calibration:
        by_name = calibrations()[task]
        return next(by_name[name] for name in self.names if name in by_name)

    def multilingual(self) -> "JudgeProfile":
        """Return the variant of this profile for languages other than English."""
        return self._replace(
            names=(f"{self.names[0]}, other languages", "other languages", *self.names),
            embedder=hub.MULTILINGUAL_EMBEDDER,
            reranker=hub.MULTILINGUAL_RERANKER,
            is_english=False,
        )


def profile_named(judge: str) -> JudgeProfile:
    model = hub.BASE_VERIFIER if judge == "local:fast" else hub.LARGE_VERIFIER
    return JudgeProfile(verifier_of(model), (model.updates, "all"))
