"""Our routes in the host's server."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from aiohttp import web
from server import PromptServer

from carecom_core.jobs.remaking import Tools
from carecom_core.web.editor_routes import Sittings, editor_routes
from carecom_core.web.review_routes import Review
from carecom_core.web.routing import T, Workshop, picture_reply, route

from . import catalogues, errands, folders, listing

SITTINGS = Sittings()


class Host(Workshop):
    def job(self, name: str) -> Path:
        return folders.writable(folders.typed("the catalogue", name))

    def beside_job(self, path: Path) -> Path:
        return folders.writable(path)

    async def run(
        self, work: Callable[[Tools], T], job: Path | None = None, *, generative: bool = False
    ) -> T:
        node = catalogues.recall(job)
        return await errands.run(
            lambda linked, hidden: work(catalogues.tools_for(node.widgets | linked, hidden)),
            *((node.upstream, node.links) if generative else ({}, {})),
        )


async def _inputs(_: web.Request) -> web.StreamResponse:
    return web.json_response(await asyncio.to_thread(listing.inputs))


async def _contents(request: web.Request) -> web.StreamResponse:
    name = request.query.get("path", "")
    return web.json_response(await asyncio.to_thread(listing.pictures_in, name))


async def _thumbnail(request: web.Request) -> web.StreamResponse:
    return await picture_reply(lambda: listing.thumbnail(request.query.get("path", "")))


def register() -> None:
    if not hasattr(PromptServer, "instance"):  # ComfyUI as a library.
        return
    ours = [
        *editor_routes(Host(), SITTINGS),
        *Review(Host(), SITTINGS).routes(),
        route("GET", "/inputs", _inputs),
        route("GET", "/contents", _contents),
        route("GET", "/thumbnail", _thumbnail),
    ]
    for each in ours:
        PromptServer.instance.routes.route(each.method, each.path)(each.handler)
