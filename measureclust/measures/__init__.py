"""What can be clustered, added, scaled and sampled."""

from . import blurring as blurring
