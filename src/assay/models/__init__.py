"""Models that run here, chat models on a server, and the workers that they run on."""
