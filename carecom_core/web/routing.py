"""What all our routes share: who may call them, how they fail, and where models run."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from functools import wraps
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from aiohttp import web
from pydantic import BaseModel, ValidationError

from carecom_core.jobs.remaking import Tools
from carecom_core.support.errors import UserError
from carecom_core.support.files import legible

PREFIX = "/carecom"
Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)


class Workshop(ABC):
    """ComfyUI, or `carecom review`."""

    @abstractmethod
    def job(self, name: str) -> Path:
        """The output folder that a page's address names, if it may be used."""

    @abstractmethod
    async def run(
        self, work: Callable[[Tools], T], job: Path | None = None, *, generative: bool = False
    ) -> T:
        """In its turn, on the thread that owns the models. `generative` work needs the job's own."""

    def beside_job(self, path: Path) -> Path:
        """Refuses a place where a delivery may not be written."""
        return path


def route(method: str, path: str, handler: Handler) -> web.RouteDef:
    @wraps(handler)
    async def guarded(request: web.Request) -> web.StreamResponse:
        _require_own_origin(request)
        try:
            response = await handler(request)
        except UserError as error:
            return web.json_response({"error": legible(str(error))}, status=400)
        response.headers.setdefault("Cache-Control", "no-cache")
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Content-Security-Policy"] = "frame-ancestors 'self'"
        return response

    return web.route(method, PREFIX + path, guarded)


async def body_of(request: web.Request, kind: type[M]) -> M:
    try:
        return kind.model_validate_json(await request.read())
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}") from error


async def picture_reply(encode: Callable[[], bytes], kind: str = "jpeg") -> web.Response:
    return web.Response(body=await asyncio.to_thread(encode), content_type=f"image/{kind}")


def _require_own_origin(request: web.Request) -> None:
    """Another site may link to a page, and do nothing else."""
    headers = request.headers
    is_a_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
    if site := headers.get("Sec-Fetch-Site"):
        is_own = site in {"same-origin", "none"} or is_a_link
    else:  # Browsers say that only over HTTPS and on loopback.
        is_own = urlsplit(headers.get("Origin", f"//{request.host}")).netloc == request.host
    if not is_own or (request.method == "POST" and request.content_type != "application/json"):
        raise web.HTTPForbidden(text="requests from other pages are refused")
