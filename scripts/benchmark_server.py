"""Times each endpoint of vqa-serve; then many clients at once, whose answers must be one's."""

import argparse
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import httpx
import psutil

from scene_graph.folders import find_photos

QUESTIONS = [
    "What is on the table?",
    "Is there a dog?",
    "What color is the shirt?",
    "Is it indoors?",
]
_PHOTOS = 48  # more than the server keeps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=float, default=120)
    args = parser.parse_args()
    photos = [path.read_bytes() for path in find_photos(args.photos)[:_PHOTOS]]
    command = [sys.executable, "-m", "vqa.commands.serve", "--port", "0"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            client = httpx.Client(base_url=f"{server.stdout.readline().strip()}api/", timeout=120)
            print(f"start-up: {time.perf_counter() - start:.1f} s")
            seconds: dict[str, list[float]] = {}
            alone = [_visit(client, photo, seconds) for photo in photos]
            print(
                *(f"{name}: {1000 * median(times):.0f} ms" for name, times in seconds.items()),
                sep="\n",
            )
            _crowd(client, photos, alone, psutil.Process(server.pid), args.clients, args.seconds)
        finally:
            server.terminate()


def _visit(client: httpx.Client, photo: bytes, seconds: dict[str, list[float]]) -> list[Any]:
    def post(name: str, path: str, **request: Any) -> Any:
        start = time.perf_counter()
        while (reply := client.post(path, **request)).status_code == 404:
            client.post("photos", content=photo)
        seconds.setdefault(name, []).append(time.perf_counter() - start)
        return reply.raise_for_status().json()

    added = post("new photo", "photos", content=photo)
    path, objects = f"photos/{added['id']}", list(added["graph"]["objects"])
    changes = {
        "corrections": [{"action": "rename", "object": key, "label": "dog"} for key in objects[:1]]
    }
    return [
        added,
        *(post("question", f"{path}/answers", json={"question": text}) for text in QUESTIONS),
        post("corrected graph", f"{path}/graph", json=changes),
        post("corrected question", f"{path}/answers", json={"question": QUESTIONS[1], **changes}),
    ]


def _crowd(
    client: httpx.Client, photos: list[bytes], alone: list[Any], server: psutil.Process,
    clients: int, seconds: float,
) -> None:  # fmt: skip
    end = time.perf_counter() + seconds

    def keep_visiting(seed: int) -> list[bool]:
        rng, are_same = random.Random(seed), []
        while time.perf_counter() < end:
            number = rng.randrange(len(photos))
            are_same.append(_visit(client, photos[number], {}) == alone[number])
        return are_same

    with ThreadPoolExecutor(clients) as pool:
        results, sizes = pool.map(keep_visiting, range(clients)), []
        for _ in range(8):
            time.sleep(seconds / 8)
            sizes.append(f"{server.memory_info().rss / 1e9:.2f}")
        visits = [is_same for own in results for is_same in own]
    print(f"{clients} clients: {sum(visits)} of {len(visits)} visits as alone; GB:", *sizes)


if __name__ == "__main__":
    main()
