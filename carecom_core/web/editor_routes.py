"""The editor's pictures, previews and clicks, for the sittings that are open."""

import asyncio
import secrets
from collections import OrderedDict
from functools import partial

from aiohttp import web
from pydantic import BaseModel

from carecom_core.editing.edit import Edit, save_stage
from carecom_core.editing.sitting import Sitting
from carecom_core.scene.stage import Point
from carecom_core.support.errors import UserError
from carecom_core.web.pages import STATIC
from carecom_core.web.routing import Workshop, body_of, picture_reply, route

MOST_SITTINGS = 100
CLOSED = "this editor has been closed, perhaps by a restart; open it again"
TYPES = {".js": "text/javascript", ".css": "text/css"}
"""Windows' own table may say otherwise, and a browser then refuses a module."""


class Click(BaseModel):
    at: Point


class Sittings:
    """The latest ones, by tokens that cannot be guessed."""

    def __init__(self, most: int = MOST_SITTINGS) -> None:
        self._open, self._most = OrderedDict[str, Sitting](), most

    def opened(self, sitting: Sitting, edit: Edit) -> dict[str, object]:
        self._open[token := secrets.token_hex(16)] = sitting
        while len(self._open) > self._most:
            self._open.popitem(last=False)
        return sitting.opening(edit) | {"token": token}

    def __getitem__(self, token: str) -> Sitting:
        if (sitting := self._open.get(token)) is None:
            raise UserError(CLOSED)
        return sitting


def editor_routes(workshop: Workshop, sittings: Sittings) -> list[web.RouteDef]:
    def sitting_of(request: web.Request) -> Sitting:
        return sittings[request.match_info["token"]]

    async def static(request: web.Request) -> web.StreamResponse:
        files = {path.name: path for path in STATIC.iterdir() if path.suffix in TYPES}
        if (path := files.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound
        return web.Response(
            body=path.read_bytes(), content_type=TYPES[path.suffix], charset="utf-8"
        )

    async def plate(request: web.Request) -> web.StreamResponse:
        sitting = sitting_of(request)
        return await picture_reply(lambda: sitting.plate_jpeg)

    async def view(request: web.Request) -> web.StreamResponse:
        index = int(request.match_info["index"])
        return await picture_reply(partial(sitting_of(request).view_png, index), "png")

    async def preview(request: web.Request) -> web.StreamResponse:
        edit = await body_of(request, Edit)
        return await picture_reply(partial(sitting_of(request).preview, edit))

    async def thing(request: web.Request) -> web.StreamResponse:
        sitting, click = sitting_of(request), await body_of(request, Click)
        polygons = await workshop.run(lambda tools: sitting.thing_at(click.at, tools.cutter.load))
        return web.json_response(polygons)

    async def stage(request: web.Request) -> web.StreamResponse:
        """For a plate without a file of its own, the page keeps the stage."""
        sitting, edit = sitting_of(request), await body_of(request, Edit)
        if file := sitting.plate_file:
            await asyncio.to_thread(save_stage, file, edit, sitting.box, sitting.profile)
            return web.json_response(None)
        kept = edit.for_every_product(sitting.scene.stage, sitting.box, sitting.profile)
        return web.json_response(kept.model_dump())

    return [
        route("GET", "/static/{name}", static),
        route("GET", "/edit/{token}/plate", plate),
        route("GET", r"/edit/{token}/view/{index:\d{1,3}}", view),
        route("POST", "/edit/{token}/preview", preview),
        route("POST", "/edit/{token}/thing", thing),
        route("POST", "/edit/{token}/stage", stage),
    ]
