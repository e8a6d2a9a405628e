"""Exact Ward clustering in linear memory."""
