"""The review page without ComfyUI."""

import asyncio
import ipaddress
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiohttp import web

from carecom_core.jobs.remaking import Tools
from carecom_core.support.errors import UserError
from carecom_core.web.editor_routes import Sittings, editor_routes
from carecom_core.web.review_routes import Review, page_address
from carecom_core.web.routing import Handler, T, Workshop

MOST_SITTINGS = 8
LARGEST_REQUEST = 20_000_000


class OneJob(Workshop):
    def __init__(self, out: Path, tools: Tools) -> None:
        self._out, self._tools, self._models = out.resolve(), tools, ThreadPoolExecutor(1)

    def job(self, name: str) -> Path:
        if name != self._out.name:
            raise UserError(f"{name}: is not the job that is being served")
        return self._out

    async def run(
        self, work: Callable[[Tools], T], job: Path | None = None, *, generative: bool = False
    ) -> T:
        return await asyncio.wrap_future(self._models.submit(work, self._tools))


def serve(out: Path, tools: Tools, address: str, ports: Sequence[int]) -> None:
    """On the first of `ports` that is free, until it is interrupted."""
    workshop, sittings = OneJob(out, tools), Sittings(MOST_SITTINGS)

    async def home(_: web.Request) -> web.StreamResponse:
        raise web.HTTPFound(page_address(out.resolve().name))

    guards = [_by_a_local_name] if _is_loopback(address) else []
    app = web.Application(middlewares=guards, client_max_size=LARGEST_REQUEST)
    app.add_routes([web.get("/", home), *editor_routes(workshop, sittings)])
    app.add_routes(Review(workshop, sittings).routes())
    asyncio.run(_listen(web.AppRunner(app), address, ports))


async def _listen(runner: web.AppRunner, address: str, ports: Sequence[int]) -> None:
    await runner.setup()
    for port in ports:
        try:
            await web.TCPSite(runner, address, port).start()
        except OSError as error:
            cause = error.strerror
            continue
        name = f"[{address}]" if ":" in address else address
        print(f"http://{name}:{runner.addresses[0][1]}/", flush=True)
        await asyncio.Event().wait()
    raise UserError(f"cannot listen on {address}: {cause}")


@web.middleware
async def _by_a_local_name(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Against DNS rebinding, by which a site's own name comes to mean this machine."""
    if not _is_loopback(request.url.host or ""):
        raise web.HTTPForbidden(text="open this page as localhost")
    return await handler(request)


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"
