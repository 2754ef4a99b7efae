"""``python -m rainbow_search`` is the ``rainbow-search`` command."""

import sys

from rainbow_search._cli.main import main

if __name__ == "__main__":
    sys.exit(main())
