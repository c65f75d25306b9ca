"""A judge that needs no key and no GPU: small models give signals, and a few fitted numbers weigh them."""

from assay.judges.local.judge import LocalJudge

__all__ = ["LocalJudge"]
