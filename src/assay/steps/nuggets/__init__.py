"""Draft nuggets from reference answers or from passages, locally or with a chat model."""
