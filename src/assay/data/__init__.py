"""What a study holds: the files that come and go, the SQLite store, texts, items and labels."""
