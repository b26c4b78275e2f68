"""A progress bar for long work."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from threading import Lock

_PATIENCE = 1.0  # seconds, within which work is not long
_ONE_BAR = Lock()  # work within other work shows none of its own

# A window may show the progress in place of the terminal. It is told the words and the share that is done.
WATCHERS: list[Callable[[str, float], None]] = []


@contextmanager
def progress_bar(words: str, total: int, shown: bool | None = None) -> Iterator[Callable[[int], None]]:
    """A function to call with each amount done. By default only long work shows, on a terminal or in a notebook."""
    watched = bool(WATCHERS) or sys.stderr.isatty() or "ipykernel" in sys.modules if shown is None else shown
    due, done = time.monotonic() + _PATIENCE * (shown is None), 0

    with ExitStack() as stack:
        if watched := watched and _ONE_BAR.acquire(blocking=False):
            stack.callback(_ONE_BAR.release)

        @cache
        def update() -> Callable[..., None]:
            if WATCHERS:
                return lambda completed: WATCHERS[-1](words, completed / max(total, 1))
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            return partial(bar.update, bar.add_task(words, total=total))

        def advance(amount: int) -> None:
            nonlocal done
            done += amount
            if watched and time.monotonic() >= due:
                update()(completed=done)

        advance(0)
        yield advance
