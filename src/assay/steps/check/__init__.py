"""Checking files against the track's rules before they are submitted. Nothing is read into a study."""
