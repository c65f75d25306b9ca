"""The assessors' app: static pages, and a JSON interface to a study's `Desk`."""
