"""Each module here defines the METHOD by which the local judge applies the built-in rubric of the same name."""
