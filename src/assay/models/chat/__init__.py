"""This package calls any server that has OpenAI's chat API, and validates everything that comes back."""
