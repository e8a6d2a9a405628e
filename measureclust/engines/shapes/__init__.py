"""The engine for weighted sums of indicators of sets."""
