"""Ctrl-C ends the program at once. As an exception, it could be lost or turned into another inside an import."""

from __future__ import annotations

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

STATUS = 130


def _leave(*_: object) -> None:
    os._exit(STATUS)


def take_over() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job goes on ignoring it
        with suppress(ValueError):  # only the main thread has signals
            signal.signal(signal.SIGINT, _leave)


def too_late() -> None:
    """From here on, the run finishes."""
    if signal.getsignal(signal.SIGINT) is _leave:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _interrupt(*_: object) -> None:
    signal.signal(signal.SIGINT, _leave)
    raise KeyboardInterrupt


@contextmanager
def _swapped(usual: Callable[..., None], temporary: Callable[..., None]) -> Iterator[None]:
    """Any other handler is not ours, and is left alone."""
    ours = signal.getsignal(signal.SIGINT) is usual
    if ours:
        signal.signal(signal.SIGINT, temporary)
    try:
        yield
    finally:
        if ours:
            signal.signal(signal.SIGINT, usual)


def raised_once() -> AbstractContextManager[None]:
    """The first Ctrl-C raises KeyboardInterrupt, for work that has something to hand back."""
    return _swapped(_leave, _interrupt)


@contextmanager
def held_back() -> Iterator[None]:
    """Within `raised_once`, the exception waits for the end of this block."""
    presses = []
    with _swapped(_interrupt, lambda *press: presses.append(press)):
        yield
    if presses:
        _interrupt()
