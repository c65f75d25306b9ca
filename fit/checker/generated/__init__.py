"""Contrast pairs: each generator takes a seeded `Random`, and gives true paraphrases beside its tricks."""
