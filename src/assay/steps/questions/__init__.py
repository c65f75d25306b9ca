"""Build a test set: people or a model write questions, and a second person approves them."""
