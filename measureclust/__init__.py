"""The true cluster tree of a measure, fast Ward, and the distance between them."""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi. Each is imported when it is first used.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
# It needs an extra, without which `import *` and `help` would fail.
__all__.remove("estimators")
__dir__ = __all__.copy
