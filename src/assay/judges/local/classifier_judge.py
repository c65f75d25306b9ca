"""The `hf:MODEL` judge applies the claim-checking rubrics, with the user's choice of classifier as the verifier."""

from typing import Any

from assay.errors import AssayError
from assay.judges.local.judge import LocalJudge
from assay.judges.local.profiles import JudgeProfile
from assay.judges.protocol import Judge
from assay.models.local.pairwise import PairwiseVerifier
from assay.models.local.transformers_classifier import Classifier
from assay.rubrics import Rubric
from assay.wording import all_of, argument

CLAIM_RUBRICS = ("assignment", "presence", "support", "hallucination")


class ClassifierJudge(LocalJudge):
    def __init__(self, model: str) -> None:
        super().__init__(f"hf:{model}")
        self._classifier, self._local = Classifier(model), LocalJudge()

    @property
    def profile(self) -> JudgeProfile:
        local = self._local.profile
        return JudgeProfile(
            PairwiseVerifier(self._classifier, local.verifier), ("uncalibrated", *local.names)
        )

    def judge_for(self, rubric: Rubric) -> Judge:
        return self if rubric.name in CLAIM_RUBRICS else self._local

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        if rubric.name not in CLAIM_RUBRICS:
            raise AssayError(
                f"{self.name} only checks claims, so it can apply {all_of(CLAIM_RUBRICS)}, but not {rubric.name}. "
                f"Use {argument('judge', 'local')} or {argument('judge', 'openai:MODEL')} for that rubric."
            )
        return super().settings(rubric)

    def batch_size(self, rubric: Rubric) -> int:
        return 4 if rubric.marks else 16
