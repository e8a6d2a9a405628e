"""Pictures of the results. Needs the ``plot`` extra."""

from .._core.extras import require

require("matplotlib", extra="plot")
