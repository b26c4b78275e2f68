"""The page and what it may ask for, behind one guard."""

from __future__ import annotations

import io
import json
import secrets
from collections.abc import Sequence
from pathlib import PurePath

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from untwist.app import forms, runs
from untwist.app.presets import Preset
from untwist.display.pages import template
from untwist.errors import DataError
from untwist.files.source import MAX_BYTES
from untwist.jobs import load

_MOST_OPTIONS = 1_000_000  # bytes
_PRIVATE = {"Cache-Control": "no-store", "Referrer-Policy": "same-origin", "X-Content-Type-Options": "nosniff"}
_POLICY = (
    "default-src 'none'; script-src 'nonce-{}'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'none'"
)
_SHAPE = {"job": str, "needs": str, "options": dict, "file": str, "audit": bool}


def application(token: str, port: int, examples: Sequence[Preset], first: Preset | None) -> ASGIApp:
    presets = [*examples, *filter(None, [first])]

    async def page(_: Request) -> Response:
        described = [each.described() | {"place": place} for place, each in enumerate(presets)]
        setup = {"forms": forms.forms(), "presets": described, "first": first and described[-1], "most": MAX_BYTES}
        nonce = secrets.token_urlsafe(16)
        text = template("app/page.html").render(setup=setup, examples=described[: len(examples)], nonce=nonce)
        return HTMLResponse(text, headers=_PRIVATE | {"Content-Security-Policy": _POLICY.format(nonce)})

    async def preset(request: Request) -> Response:
        if (place := request.path_params["place"]) >= len(presets):
            raise HTTPException(404)
        return Response(presets[place].data, media_type="application/octet-stream", headers=_PRIVATE)

    routes = [
        Route("/", page),
        Route("/preset/{place:int}", preset),
        Route("/open", _open_job, methods=["POST"]),
        Route("/run", _run, methods=["POST"]),
    ]
    return _guarded(Starlette(routes=routes, exception_handlers={ClientDisconnect: lambda *_: Response()}), token, port)


def _guarded(inner: ASGIApp, token: str, port: int) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        await (_refusal(Request(scope), token, port) or inner)(scope, receive, send)

    return guard


def _refusal(request: Request, token: str, port: int) -> Response | None:
    """Another site can make a browser call this address, and another user of the machine can call it directly."""
    headers, ending = request.headers, f":{port}" * (port != 80)
    host = headers.get("host")
    if host not in (f"127.0.0.1{ending}", f"localhost{ending}") or headers.get("origin") not in (
        None,
        f"http://{host}",
    ):
        return PlainTextResponse("The workbench answers only its own page.", 403)
    if not secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
        return PlainTextResponse("Open the whole address that untwist printed when it started.", 403)
    if "transfer-encoding" in headers:
        return PlainTextResponse("An upload must state its length.", 411)
    if int(headers.get("content-length", 0)) > MAX_BYTES + _MOST_OPTIONS:
        return PlainTextResponse(f"The file is over the limit of {MAX_BYTES / 1e6:g} MB.", 413, {"Connection": "close"})
    return None


async def _open_job(request: Request) -> Response:
    try:
        job, file = load(io.BytesIO(await request.body()))
    except DataError as error:
        raise HTTPException(422, str(error)) from None
    return JSONResponse(forms.state_of(job) | {"file": PurePath(file or "").name}, headers=_PRIVATE)


async def _run(request: Request) -> Response:
    """The body is a line of JSON, and then the bytes of any file."""
    line, _, data = (await request.body()).partition(b"\n")
    try:
        asked = json.loads(line)
        if {key: type(value) for key, value in asked.items()} != _SHAPE or asked["job"] not in forms.KINDS:
            raise ValueError
    except (ValueError, AttributeError, RecursionError):
        raise HTTPException(400, "That is no request of this page. Reload it.") from None
    asked["file"] = PurePath(asked["file"]).name
    events = runs.events(asked, data if asked["file"] else None)
    return StreamingResponse(events, media_type="application/x-ndjson", headers=_PRIVATE)
