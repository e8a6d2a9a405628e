"""Pictures of the results. Needs the ``plot`` extra."""

from .._core.extras import require

require("matplotlib", extra="plot")

from .palettes import colours  # noqa: E402

__all__ = ["colours"]
