"""Each run in a process of its own, so that it can be stopped at any moment and the page stays alive."""

from __future__ import annotations

import json
import multiprocessing
import threading
from collections.abc import AsyncIterator
from multiprocessing.connection import Connection
from typing import Any

from anyio import to_thread

from untwist.processes import follow_parent

# A fork of a process that has done its imports starts in milliseconds. Windows has none, and starts afresh.
_FORKS = "forkserver" in multiprocessing.get_all_start_methods()
_CONTEXT: Any = multiprocessing.get_context("forkserver" if _FORKS else "spawn")
_FAULT = "untwist failed, which is no fault of yours. The terminal in which it runs has the details."


def warm_up() -> None:
    if _FORKS:
        _CONTEXT.set_forkserver_preload(["untwist.app.warm"])
        _CONTEXT.Process(target=follow_parent).start()


def stop_all() -> None:
    for process in multiprocessing.active_children():
        process.kill()


async def events(request: dict[str, Any], data: bytes | None) -> AsyncIterator[bytes]:
    """As lines of JSON. The work ends when nobody listens any more."""
    ours, theirs = _CONTEXT.Pipe(duplex=False)
    process = _CONTEXT.Process(target=_work, args=(request, data, theirs), daemon=True)
    with theirs:
        await to_thread.run_sync(process.start)
    try:
        while line := await to_thread.run_sync(_next, ours, abandon_on_cancel=True):
            yield line
    finally:
        process.kill()


def _next(connection: Connection) -> bytes:
    try:
        return connection.recv_bytes()
    except (EOFError, OSError):
        return b""


def _work(request: dict[str, Any], data: bytes | None, connection: Connection) -> None:
    from untwist.app.forms import KINDS
    from untwist.app.work import Work
    from untwist.simulation.progress import WATCHERS

    follow_parent()
    lock = threading.Lock()

    def send(event: dict[str, Any]) -> None:
        with lock:
            connection.send_bytes(json.dumps(event).encode() + b"\n")

    WATCHERS.append(lambda words, share: send({"progress": {"words": words, "share": share}}))
    try:
        kind, options, name, audit = KINDS[request["job"]], request["options"], request["file"], request["audit"]
        Work(kind, options, name, data, audit, send, request["needs"]).run()
    except BrokenPipeError:
        return
    except Exception:
        send({"refusal": {"message": _FAULT, "field": None}})
        raise
    send({"done": True})
