"""Differentiable wave optics for optical neural networks that are trained by light.

Names are imported on first use, so that `import counterlight` does not start JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
