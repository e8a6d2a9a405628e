"""Base sets inside the level sets of each kind of measure."""
