"""The LLM judge and the local models."""
