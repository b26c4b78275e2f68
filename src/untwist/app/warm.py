"""Importing this loads all that a run needs, once, in the process from which each run is forked."""

import gc

from untwist.app.work import Work
from untwist.jobs import Infer

Work(Infer, {"model": "weibull", "quantity": ["B10"]}, "", b"hours\n3\n5\n8\n13\n9+\n", False, lambda _: None).run()
gc.freeze()
