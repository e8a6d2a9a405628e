"""The engine for other reference measures and for users' own bases."""
