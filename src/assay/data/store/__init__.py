"""This package reads and writes a study's SQLite file. It has the SQL for that file, and its migrations."""
