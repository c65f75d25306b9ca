"""Index and search a study's passages, or a corpus that stays outside the study."""
