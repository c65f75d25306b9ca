"""The local judge needs no API key or GPU. Local models give features, and calibrations map those to probabilities."""

from assay.judges.local.judge import LocalJudge

__all__ = ["LocalJudge"]
