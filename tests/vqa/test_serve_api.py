import io
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from reasoning import kg
from reasoning.errors import InputError
from scene_graph.gqa import parse_graph
from vqa.commands.serve import main
from vqa.serve import album, limits
from vqa.serve.app import make_app

STORED = Path(__file__).parents[1] / "stored"
CLAIM = {"head": "Ada Abe", "relation": "speaks", "tail": "German"}


def connect(app):
    return TestClient(app, base_url="http://127.0.0.1")


@pytest.fixture(scope="module")
def client(pipeline):
    with connect(
        make_app(pipeline, kg.load(STORED / "r2d2-format-3.safetensors", "cpu"))
    ) as client:
        yield client


@pytest.fixture(scope="module")
def coffee(client, examples):
    """Its address, and its objects' ids by name."""
    reply = client.post("/api/photos", content=(examples / "coffee.jpg").read_bytes()).json()
    return f"/api/photos/{reply['id']}", {
        item["name"]: key for key, item in reversed(reply["graph"]["objects"].items())
    }


def ask(client, photo, question, *corrections):
    return client.post(
        f"{photo}/answers", json={"question": question, "corrections": corrections}
    ).json()[0]


def png(colour, size=(40, 30)):
    Image.new("RGB", size, colour).save(content := io.BytesIO(), "PNG")
    return content.getvalue()


def test_answers_are_the_pipelines(client, coffee, pipeline, examples):
    served = client.post(f"{coffee[0]}/answers", json={"question": "What is on the plate?"}).json()
    assert served == pipeline(examples / "coffee.jpg", "What is on the plate?", debate=True)


def test_corrections_override_what_was_seen(client, coffee):
    photo, ids = coffee
    plate, table = {"object": ids["plate"]}, {"object": ids["table"]}
    under_cup = {"action": "remove_relation", **plate, "label": "under", "target": ids["cup"]}
    for question, correction, before, after in [
        ("Is there a frisbee?", {"action": "rename", **plate, "label": "Frisbee"}, "no", "yes"),
        ("Is there a plate?", {"action": "rename", **plate, "label": "frisbee"}, "yes", "no"),
        ("Is there a table?", {"action": "remove", **table}, "yes", "no"),
        (
            "What is the table made of?",
            {"action": "add_attribute", **table, "label": "glass"},
            "wood",
            "glass",
        ),
        (
            "Is the table made of wood?",
            {"action": "remove_attribute", **table, "label": "wood"},
            "yes",
            "no",
        ),
        ("Is the plate under the cup?", under_cup, "yes", "no"),
    ]:
        assert (
            ask(client, photo, question, correction)["answer"],
            ask(client, photo, question)["answer"],
        ) == (after, before)


def test_a_correction_leaves_the_rest_alone(client, coffee):
    photo, ids = coffee
    question, correction = (
        "What is the table made of?",
        {"action": "rename", "object": ids["liquid"], "label": "tea"},
    )
    assert ask(client, photo, question, correction)["score"] == pytest.approx(
        ask(client, photo, question)["score"], abs=0.1
    )


def test_the_corrected_graph_is_in_gqas_format(client, coffee, pipeline):
    photo, ids = coffee
    corrections = [
        {"action": "rename", "object": ids["liquid"], "label": "tea"},
        {
            "action": "add_relation",
            "object": ids["table"],
            "label": "holding",
            "target": ids["liquid"],
        },
        {"action": "remove", "object": ids["plate"]},
    ]
    record = client.post(f"{photo}/graph", json={"corrections": corrections}).json()
    assert ids["plate"] not in record["objects"]
    assert pipeline(parse_graph(record), "What is the table holding?")[0]["answer"] == "tea"


@given(st.data())
def test_any_corrections_get_an_answer_or_a_cause(client, coffee, data):
    photo, ids = coffee
    keys = st.sampled_from([*ids.values()])
    labels = st.sampled_from(["on", "wood", "scene", "to the left of", "<b>", "猫", " "])
    plain = st.fixed_dictionaries(
        {
            "action": st.sampled_from(["rename", "remove", "add_attribute"]),
            "object": keys,
            "label": labels,
        }
    )
    joining = st.fixed_dictionaries(
        {
            "action": st.sampled_from(["add_relation", "remove_relation"]),
            "object": keys,
            "label": labels,
            "target": keys,
        }
    )
    question = data.draw(
        st.sampled_from(["Is it indoors?", "How many spoons are there?", "What is on the plate?"])
    )
    reply = client.post(
        f"{photo}/answers",
        json={
            "question": question,
            "corrections": data.draw(st.lists(plain | joining, max_size=5)),
        },
    )
    assert (
        reply.json()[0]["answer"]
        if reply.status_code == 200
        else reply.status_code == 422 and reply.json()["detail"]
    )


@pytest.mark.parametrize(
    ("path", "request_", "status", "cause"),
    [
        ("/api/photos", {"content": b""}, 422, "the file is empty"),
        ("/api/photos", {"content": b"/etc/hostname"}, 422, "not a readable image"),
        ("/api/photos", {"files": {"file": b"x"}}, 422, "not in a form"),
        (
            "/api/photos",
            {"content": bytes(limits.MAX_UPLOAD_BYTES + 1)},
            413,
            "larger than 40,000,000 bytes",
        ),
        ("/api/photos/none/answers", {"json": {"question": "Why?"}}, 404, "upload it again"),
        ("{photo}/answers", {"json": {"question": "word " * 101}}, 422, "the limit is 500"),
        ("{photo}/answers", {"json": {"question": "?"}}, 422, "empty"),
        ("{photo}/answers", {"json": {"question": "What?", "url": "x"}}, 422, "body.url"),
        (
            "{photo}/answers",
            {"content": iter([b" " * 60_000] * 2)},
            413,
            "larger than 100,000 bytes",
        ),
        (
            "{photo}/answers",
            {"content": b"{", "headers": {"content-type": "application/json"}},
            422,
            "JSON",
        ),
        (
            "{photo}/graph",
            {"json": {"corrections": [{"action": "remove", "object": "99"}]}},
            422,
            "no object '99'",
        ),
        ("/api/debate", {"json": CLAIM | {"head": "Ada Ab"}}, 422, "did you mean 'Ada Abe'"),
        (
            "/api/debate",
            {
                "content": rb'{"head": "\ud800", "relation": "a", "tail": "b"}',
                "headers": {"content-type": "application/json"},
            },
            422,
            "",
        ),
        (
            "/api/debate",
            {"json": CLAIM, "headers": {"origin": "http://localhost:1"}},
            403,
            "other sites",
        ),
        (
            "/api/debate",
            {"json": CLAIM, "headers": {"host": "elsewhere.invalid"}},
            400,
            "only to localhost",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(client, coffee, path, request_, status, cause):
    reply = client.post(path.format(photo=coffee[0]), **request_)
    assert reply.status_code == status and cause in reply.json()["detail"]


def test_too_many_pixels(client):
    Image.new("1", (13_000, 12_000)).save(content := io.BytesIO(), "PNG")
    assert "150,000,000" in client.post("/api/photos", content=content.getvalue()).json()["detail"]


def test_a_photo_is_seen_once_and_few_are_kept(pipeline, monkeypatch):
    monkeypatch.setattr(album, "MAX_PHOTOS", 2)
    looks, look = [], pipeline.evidence.graphs.perceive
    monkeypatch.setattr(
        pipeline.evidence.graphs, "perceive", lambda *a, **k: looks.append(1) or look(*a, **k)
    )
    client = connect(make_app(pipeline))
    ids = [
        client.post("/api/photos", content=png(colour)).json()["id"]
        for colour in ("red", "blue", "red", "green")
    ]
    assert len(looks) == 3
    assert [client.get(f"/api/photos/{key}/image").status_code for key in ids] == [
        200,
        404,
        200,
        200,
    ]
    assert client.post("/api/debate", json=CLAIM).status_code == 404


def test_a_full_queue_refuses_at_once(client, coffee, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAITING", 1)
    has_begun, may_end = threading.Event(), threading.Event()
    monkeypatch.setattr(album.Album, "graph", lambda *_: has_begun.set() or may_end.wait(30))
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(client.post, f"{coffee[0]}/graph", json={})
        has_begun.wait(30)
        refused, status = client.post("/api/debate", json=CLAIM), client.get("/api/status")
        may_end.set()
    assert [reply.status_code for reply in (refused, status, slow.result())] == [503, 200, 200]
    assert (
        refused.headers["retry-after"] and client.post("/api/debate", json=CLAIM).status_code == 200
    )


def test_many_clients_get_the_answers_of_one(client, coffee):
    questions = [
        "What is on the plate?",
        "Is the cup white?",
        "How many spoons are there?",
        "Is there a theremin?",
    ]
    alone = [ask(client, coffee[0], question) for question in questions]
    with ThreadPoolExecutor(16) as pool:
        assert (
            list(pool.map(lambda question: ask(client, coffee[0], question), questions * 8))
            == alone * 8
        )


def test_a_debate_replays_its_moves(client):
    first = client.post("/api/debate", json=CLAIM).json()
    moves = [{"action": "strike", "number": 1}, {"action": "more"}]
    struck = client.post("/api/debate", json=CLAIM | {"moves": moves}).json()
    assert (
        first["verdict"]
        and struck["arguments"][0]["struck"]
        and struck["rounds"] == first["rounds"] + 1
    )
    moves = [moves[0], {"action": "add", "path": first["arguments"][0]["text"]}]
    assert client.post("/api/debate", json=CLAIM | {"moves": moves}).json() == first


def test_only_a_debate_model_debates(pipeline):
    with pytest.raises(InputError, match="needs an r2d2 model, not rules"):
        make_app(pipeline, kg.load(STORED / "rules-format-3.safetensors"))


def test_a_port_in_use(capsys):
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert main(["--port", str(other.getsockname()[1])]) == 1
    assert "cannot listen on 127.0.0.1 port" in capsys.readouterr().err


def test_scripts_are_served_as_scripts_whatever_the_system_calls_them(client, monkeypatch):
    monkeypatch.setattr("starlette.responses.guess_type", lambda *_: ("text/plain", None))
    types = [client.get(path).headers["content-type"] for path in ("/main.js", "/style.css", "/")]
    assert [kind.split(";")[0] for kind in types] == ["text/javascript", "text/css", "text/html"]
