"""Sentences, citation markers and terms."""
