"""What is done to a study."""
