"""Reads and writes the files of TREC, of its RAG track, and of that track's tools."""
