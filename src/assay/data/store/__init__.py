"""The study's SQLite file. All SQL is in this package, and the migrations are its numbered `.sql` files."""
