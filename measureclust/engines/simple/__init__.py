"""The engine for simple measures."""
