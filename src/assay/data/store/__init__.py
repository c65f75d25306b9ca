"""This package reads and writes a study's SQLite file. It has all the SQL, and the numbered migrations."""
