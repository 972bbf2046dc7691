"""What every request passes first: who may ask, how many may wait, and how much they may send."""

import asyncio
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from vqa.serve import limits

UPLOAD_PATH = "/api/photos"
LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'; base-uri 'none'"
_DOCS_POLICY = f"{_POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"

# Python asks the system for these, and some Windows registries call a script plain text.
_TYPES = {
    "js": "text/javascript; charset=utf-8",
    "css": "text/css; charset=utf-8",
    "svg": "image/svg+xml",
    "html": "text/html; charset=utf-8",
    "/": "text/html; charset=utf-8",
}


class _RefusalError(Exception):
    def __init__(self, status: int, cause: str) -> None:
        headers = {"Retry-After": "1"} if status == 503 else {}
        self.response = JSONResponse({"detail": cause}, status, headers)


class Guard:
    def __init__(self, app: ASGIApp, hosts: tuple[str, ...] | None) -> None:
        """`hosts` are the names that the server answers to; None for any."""
        self._app, self._hosts, self._waiting = app, hosts, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = (
                    _DOCS_POLICY if scope["path"] == "/docs" else _POLICY
                )
                if message["status"] == 200 and (
                    kind := _TYPES.get(scope["path"].rpartition(".")[2])
                ):
                    headers["Content-Type"] = kind
                headers["X-Content-Type-Options"] = "nosniff"
                headers["Cache-Control"] = "no-cache"
            await send(message)

        is_work = scope["path"].startswith("/api/") and scope["path"] != "/api/status"
        self._waiting += is_work
        try:
            self._check_sender(Headers(scope=scope))
            if is_work and self._waiting > limits.MAX_WAITING:
                raise _RefusalError(503, f"{limits.MAX_WAITING} requests are waiting; try again")
            await self._app(
                scope, await _whole_body(scope, receive) if is_work else receive, send_safely
            )
        except _RefusalError as refusal:
            await refusal.response(scope, receive, send_safely)
        finally:
            self._waiting -= is_work

    def _check_sender(self, headers: Headers) -> None:
        """So that another site, open in the same browser, cannot use or read this one."""
        host, origin = headers.get("host", ""), headers.get("origin")
        try:
            is_ours = self._hosts is None or urlsplit(f"//{host}").hostname in self._hosts
            is_same = origin is None or urlsplit(origin).netloc == host
        except ValueError:
            is_ours = is_same = False
        if not is_ours:
            raise _RefusalError(400, "this server answers only to localhost; see --host")
        if not is_same:
            raise _RefusalError(403, "requests from other sites are refused")


async def _whole_body(scope: Scope, receive: Receive) -> Receive:
    most = limits.MAX_UPLOAD_BYTES if scope["path"] == UPLOAD_PATH else limits.MAX_JSON_BYTES
    too_large = _RefusalError(413, f"the request is larger than {most:,} bytes")
    if int(Headers(scope=scope).get("content-length", 0)) > most:
        raise too_large
    body, message = bytearray(), dict[str, object](more_body=True)
    try:
        async with asyncio.timeout(limits.MAX_READING_SECONDS):
            while message.get("more_body"):
                message = dict(await receive())
                body += message.get("body", b"")  # type: ignore[arg-type]
                if len(body) > most:
                    raise too_large
    except TimeoutError as error:
        raise _RefusalError(408, f"sending took over {limits.MAX_READING_SECONDS} s") from error
    if message["type"] == "http.disconnect":
        raise _RefusalError(400, "the request broke off")
    unread = [{"type": "http.request", "body": bytes(body)}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
