"""A test set from documents: a model writes questions, the local judge checks them, and a person approves."""
