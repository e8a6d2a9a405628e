"""What can be clustered, added, scaled and sampled."""
