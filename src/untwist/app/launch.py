"""Starting the workbench on this machine alone, and ending it with nothing left behind."""

from __future__ import annotations

import secrets
import signal
import socket
import threading
import webbrowser

import uvicorn

from untwist.app import runs
from untwist.app.presets import examples, opened
from untwist.app.server import application

_LOOPBACK = "127.0.0.1"


def launch(file: str | None, port: int, browse: bool) -> None:
    first = opened(file) if file else None
    try:
        listener = socket.create_server((_LOOPBACK, port))
    except OSError:
        listener = socket.create_server((_LOOPBACK, 0))
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    pages = application(token, port, examples(), first)
    server = uvicorn.Server(uvicorn.Config(pages, log_level="error", lifespan="off", ws="none", proxy_headers=False))

    def end(*_: object) -> None:
        """In good order, so that the exit handlers run."""
        server.should_exit = True
        runs.stop_all()

    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), end)
    runs.warm_up()
    address = f"http://{_LOOPBACK}:{port}/?token={token}"
    print(f"The workbench is at {address}\nIt runs on this machine alone. Press Ctrl-C here to end it.", flush=True)
    if browse:
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
    # On a thread of its own, the server leaves the signals to us.
    serving = threading.Thread(target=server.run, args=[[listener]])
    serving.start()
    while serving.is_alive():
        serving.join(0.5)
