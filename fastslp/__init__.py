"""Fast Monte-Carlo studies of how well classifiers generalise from few examples."""

import lazy_loader

from fastslp._core.version import VERSION as __version__

# The names in __init__.pyi are imported on first use, so that `fastslp --help` does not wait for Numba and pandas.
__getattr__, _, __all__ = lazy_loader.attach_stub(__name__, __file__)
__all__ += ["__version__"]
__dir__ = __all__.copy
