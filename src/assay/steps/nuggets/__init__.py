"""Drafting and revising nuggets."""
