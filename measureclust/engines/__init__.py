"""One engine for each kind of measure, each reducing it to peaks and passes."""
