"""Where an encoder can go. A file ``x.py`` here defines ``to_x(encoder, ...)``, a method of ``RainbowEncoder``.

All are imported with the package, so each imports its own library only when it is called.
"""

from importlib import import_module
from pkgutil import iter_modules

from rainbow_search._encoding.encoder import RainbowEncoder

for name in (module.name for module in iter_modules(__path__) if not module.name.startswith("_")):
    setattr(RainbowEncoder, f"to_{name}", getattr(import_module(f"{__name__}.{name}"), f"to_{name}"))
