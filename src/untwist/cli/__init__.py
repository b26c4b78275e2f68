"""The command line. It parses options into a job, and prints what that finds."""

from __future__ import annotations

import gc
import sys
from collections.abc import Sequence

from untwist.cli import ctrl_c


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. With no arguments, this is the program, and takes over Ctrl-C."""
    if arguments is None:
        ctrl_c.take_over()
        gc.disable()  # imports make no garbage, and looking for it takes a tenth of their time
    try:
        from untwist.cli.app import run  # only now, because it loads NumPy and SciPy

        if arguments is None:
            gc.freeze()
            gc.enable()
        return run(list(sys.argv[1:] if arguments is None else arguments))
    except KeyboardInterrupt:
        return ctrl_c.STATUS
