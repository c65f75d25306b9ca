"""Serve assessors and their lead, who label queues, settle disagreements and edit nuggets."""
