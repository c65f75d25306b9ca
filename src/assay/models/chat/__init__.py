"""A client for any server with OpenAI's chat API. It validates everything that comes back."""
