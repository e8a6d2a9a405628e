"""Hierarchies made by nesting flat clusterings."""
