"""Talking to any server with OpenAI's chat interface, without trusting what comes back."""
