"""A judge that needs no key and no GPU: local models give signals, and calibrations turn those into probabilities."""

from assay.judges.local.judge import LocalJudge

__all__ = ["LocalJudge"]
