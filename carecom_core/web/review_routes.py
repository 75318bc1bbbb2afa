"""The review page of a job, with its verdicts, edits, remakes and deliveries."""

import asyncio
import base64
import hashlib
import json
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aiohttp import web
from pydantic import BaseModel

from carecom_core.editing.edit import Edit
from carecom_core.editing.of_a_job import keep, sitting_for
from carecom_core.imaging.crops import parse_crops
from carecom_core.imaging.files import encode_preview, read_picture
from carecom_core.imaging.formats import format_of
from carecom_core.jobs.delivery import deliver, fresh_place
from carecom_core.jobs.remaking import is_generative, remake
from carecom_core.jobs.review import Entries, write_review
from carecom_core.jobs.running import progress_of
from carecom_core.jobs.store import Store
from carecom_core.jobs.verdicts import Verdict, judge, recorded
from carecom_core.support.errors import UserError
from carecom_core.support.files import require_file
from carecom_core.web.editor_routes import Sittings
from carecom_core.web.pages import page
from carecom_core.web.routing import PREFIX, Workshop, body_of, picture_reply, route

API = "_carecom/api"
SHEET_DELAY, LARGEST_SHOWN = 2.0, 8000
SHOWN_AS_THEY_ARE = {"png": "png", "jpg": "jpeg", "jpeg": "jpeg", "webp": "webp"}


class About(BaseModel):
    picture: str


class Judgement(About):
    shown: str
    verdict: Verdict


class Change(About):
    token: str
    edit: Edit
    for_every_product: bool


class Remake(BaseModel):
    pictures: list[str]


class Delivery(BaseModel):
    crops: str


def page_address(job: str) -> str:
    """A folder's name is one segment, so that the sheet's relative links lead into it."""
    token = base64.urlsafe_b64encode(job.encode(errors="surrogateescape")).decode()
    return f"{PREFIX}/review/{token}/"


class Review:
    def __init__(self, workshop: Workshop, sittings: Sittings) -> None:
        self.workshop, self.sittings = workshop, sittings
        self._entries: dict[Path, Entries] = {}
        self._deliveries: dict[str, Path] = {}
        self._sheets_due: set[Path] = set()

    def routes(self) -> list[web.RouteDef]:
        handlers: list[tuple[str, str, Callable[[web.Request, Store], Awaitable[Any]]]] = [
            ("GET", "", self._page),
            ("GET", f"{API}/state", self._state),
            ("POST", f"{API}/verdict", self._verdict),
            ("POST", f"{API}/open", self._open),
            ("POST", f"{API}/keep", self._keep),
            ("POST", f"{API}/remake", self._remake),
            ("POST", f"{API}/deliver", self._deliver),
            ("GET", API + "/delivery/{name}", self._delivery),
            ("GET", "{file:.+}", self._file),
        ]
        return [
            route(method, "/review/{job}/" + path, partial(self._of_a_job, handler))
            for method, path, handler in handlers
        ]

    async def _of_a_job(
        self, handler: Callable[[web.Request, Store], Awaitable[Any]], request: web.Request
    ) -> web.StreamResponse:
        try:
            name = base64.urlsafe_b64decode(request.match_info["job"]).decode(
                errors="surrogateescape"
            )
        except ValueError as error:
            raise web.HTTPNotFound from error
        if not (store := Store(self.workshop.job(name))).own.is_dir():
            raise UserError(f"{name}: holds no catalogue yet; run it first")
        reply = await handler(request, store)
        return reply if isinstance(reply, web.StreamResponse) else web.json_response(reply)

    async def _listed(self, store: Store) -> list[dict[str, Any]]:
        entries = self._entries.setdefault(store.root, Entries(store))
        return await asyncio.to_thread(entries.all)

    async def _page(self, _: web.Request, store: Store) -> web.Response:
        text = page("review.html", entries=await self._listed(store), is_served=True)
        return web.Response(text=text, content_type="text/html")

    async def _state(self, request: web.Request, store: Store) -> dict[str, Any]:
        """The entries are left out if the page has them."""
        progress, entries = progress_of(store), await self._listed(store)
        version = hashlib.sha256(json.dumps(entries).encode()).hexdigest()[:16]
        news = {} if version == request.query.get("has") else {"entries": entries}
        return {"version": version, "progress": progress} | news

    async def _verdict(self, request: web.Request, store: Store) -> None:
        said = await body_of(request, Judgement)
        await asyncio.to_thread(judge, store, said.picture, said.shown, said.verdict)
        self._renew_sheet(store)

    async def _open(self, request: web.Request, store: Store) -> dict[str, object]:
        record = recorded(store, (await body_of(request, About)).picture)
        return await self.workshop.run(
            lambda tools: self.sittings.opened(*sitting_for(store, record, tools)), store.root
        )

    async def _keep(self, request: web.Request, store: Store) -> None:
        said = await body_of(request, Change)
        sitting, everyone = self.sittings[said.token], said.for_every_product
        await asyncio.to_thread(keep, store, said.picture, sitting, said.edit, everyone=everyone)

    async def _remake(self, request: web.Request, store: Store) -> dict[str, str]:
        """It goes on if the page is closed."""
        records = [recorded(store, name) for name in (await body_of(request, Remake)).pictures]
        work, generative = partial(remake, store.root, records), any(map(is_generative, records))
        return await asyncio.shield(self.workshop.run(work, store.root, generative=generative))

    async def _deliver(self, request: web.Request, store: Store) -> dict[str, Any]:
        crops = parse_crops([(await body_of(request, Delivery)).crops])
        to = self.workshop.beside_job(fresh_place(store.root, ".zip"))
        parcels = await asyncio.to_thread(deliver, store.root, to, crops)
        self._deliveries[f"{store.root}/{to.name}"] = to
        problems = [problem for parcel in parcels for problem in parcel.problems]
        return {"name": to.name, "link": f"{API}/delivery/{quote(to.name)}", "problems": problems}

    async def _delivery(self, request: web.Request, store: Store) -> web.StreamResponse:
        if (path := self._deliveries.get(f"{store.root}/{request.match_info['name']}")) is None:
            raise web.HTTPNotFound
        return web.FileResponse(path, headers={"Content-Disposition": "attachment"})

    async def _file(self, request: web.Request, store: Store) -> web.StreamResponse:
        """A thumbnail, or a picture that its record lists."""
        path = store.file(name := request.match_info["file"])
        record = store.record(name.rpartition(".")[0])
        if not (path.parent == store.thumbnails or (record and name in record.files)):
            raise web.HTTPNotFound
        require_file(path)
        if kind := SHOWN_AS_THEY_ARE.get(format_of(path)):
            return web.FileResponse(path, headers={"Content-Type": f"image/{kind}"})
        return await picture_reply(lambda: encode_preview(read_picture(path), LARGEST_SHOWN))

    def _renew_sheet(self, store: Store) -> None:
        """The sheet in the folder follows the verdicts, once for many."""

        def renew() -> None:
            self._sheets_due.discard(store.root)
            loop.run_in_executor(None, write_review, store)

        loop = asyncio.get_running_loop()
        if store.root not in self._sheets_due:
            self._sheets_due.add(store.root)
            loop.call_later(SHEET_DELAY, renew)
