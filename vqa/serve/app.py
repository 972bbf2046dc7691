"""The routes. The server keeps photos and nothing else: each request carries its own changes."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from reasoning.errors import InputError, ModelError
from vqa.pipeline import Pipeline
from vqa.serve.album import Album, UnknownPhotoError
from vqa.serve.guard import LOOPBACK_NAMES, UPLOAD_PATH, Guard
from vqa.serve.limits import STATED
from vqa.serve.schema import Changes, Claim, Question

if TYPE_CHECKING:
    from reasoning.kg import Reasoner

_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_STATUSES: dict[type, int] = {UnknownPhotoError: 404, ModelError: 500}
_LISTED_RELATIONS = 500


def make_app(
    pipeline: Pipeline,
    debater: Reasoner | None = None,
    hosts: tuple[str, ...] | None = LOOPBACK_NAMES,
) -> FastAPI:
    app = FastAPIOffline(
        title="scene-graph-vqa",
        version="1",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
    )
    app.add_middleware(Guard, hosts=hosts)
    app.add_exception_handler(InputError, _bad_input)
    app.add_exception_handler(RequestValidationError, _bad_request)
    # One thread for the models, so that no answer depends on who else is asking.
    album, worker = Album(pipeline), ThreadPoolExecutor(1)
    about = {"limits": STATED, "debate": None if debater is None else _about(debater)}

    async def in_turn(work: Callable[[], Any]) -> JSONResponse:
        return JSONResponse(await asyncio.wrap_future(worker.submit(work)))

    @app.get("/api/status")
    async def status() -> dict[str, Any]:
        """The limits; and if there is a debate model, its relations and an example."""
        return about

    @app.post(UPLOAD_PATH, openapi_extra={"requestBody": {"content": _BINARY, "required": True}})
    async def add_photo(request: Request) -> JSONResponse:
        """The body is the photo's file. Gives its `id`, and its `graph` in GQA's format."""
        content = await request.body()
        if content.startswith(b"--"):
            raise InputError("send the photo's file as the whole body, not in a form")
        return await in_turn(lambda: {"id": (key := album.add(content)), "graph": album.graph(key)})

    @app.get(UPLOAD_PATH + "/{photo}/image", response_class=Response)
    async def image(photo: str) -> Response:
        """The upright photo as a JPEG, perhaps smaller."""
        content = await asyncio.wrap_future(worker.submit(album.preview, photo))
        return Response(content, media_type="image/jpeg")

    @app.post(UPLOAD_PATH + "/{photo}/graph")
    async def graph(photo: str, body: Changes) -> JSONResponse:
        """The corrected graph, as one image's record in GQA's format."""
        return await in_turn(lambda: album.graph(photo, body.listed()))

    @app.post(UPLOAD_PATH + "/{photo}/answers")
    async def answers(photo: str, body: Question) -> JSONResponse:
        """Answers with their walks, best first. Corrections override what the detector saw."""
        return await in_turn(lambda: album.ask(photo, body.question, body.listed(), body.top_k))

    @app.post("/api/debate")
    async def debate(body: Claim) -> JSONResponse:
        """The arguments about a triple and the judge's verdict, after the moves."""
        if debater is None:
            raise HTTPException(404, "start the server with --debate-model to debate")
        return await in_turn(lambda: _debate(debater, body))

    app.mount("/", StaticFiles(directory=Path(__file__).parent / "page", html=True))
    return app


def _debate(debater: Reasoner, claim: Claim) -> dict[str, Any]:
    dispute = debater.debate(claim.head, claim.relation, claim.tail)
    for move in claim.moves:
        if move.action == "more":
            dispute.another_round()
        elif move.action == "strike":
            dispute.strike(move.number)
        else:
            dispute.add(move.path)
    return dispute.report()


def _about(debater: Reasoner) -> dict[str, Any]:
    from reasoning.debate.model import Debate

    model, dataset, *_ = debater.trained
    if not isinstance(model, Debate):
        raise InputError(f"--debate-model needs an r2d2 model, not {model.config.model}")
    entities, relations = debater.entities, debater.relations
    head, relation, tail = dataset.train[0]
    return {
        "relations": list(map(relations.spelling, range(len(relations.ids))[:_LISTED_RELATIONS])),
        "example": [entities.spelling(head), relations.spelling(relation), entities.spelling(tail)],
    }


async def _bad_input(request: Request, error: Exception) -> JSONResponse:
    return _refusal(_STATUSES.get(type(error), 422), str(error))


async def _bad_request(request: Request, error: Any) -> JSONResponse:
    first = error.errors()[0]
    return _refusal(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")


def _refusal(status: int, cause: str) -> JSONResponse:
    # JSON can carry half a character, which UTF-8 cannot.
    return JSONResponse({"detail": cause.encode(errors="replace").decode()}, status)
