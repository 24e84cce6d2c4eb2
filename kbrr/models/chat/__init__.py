"""The one client for OpenAI-compatible endpoints, and what their answers mean."""
