"""The page, in a real Chromium, against the real command."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
MARKUP = "<img src=x onerror=alert(1)>"
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address():
    model = Path(__file__).parents[1] / "stored" / "r2d2-format-3.safetensors"
    command = [
        sys.executable,
        "-m",
        "vqa.commands.serve",
        "--port",
        "0",
        "--device",
        "cpu",
        "--debate-model",
        model,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET.split())


@pytest.fixture
def page(browser, address):
    """At phone width. No test may raise a script error, load from elsewhere or scroll sideways."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on(
        "console",
        lambda message: "Content Security Policy" in message.text and faults.append(message.text),
    )
    page.on(
        "request",
        lambda request: (
            request.url.startswith((address, "data:", "blob:")) or faults.append(request.url)
        ),
    )
    page.goto(address)
    expect(page.locator("#to-debate")).to_be_visible()
    yield page
    assert not faults
    assert "/docs" in page.url or page.evaluate("document.documentElement.scrollWidth") <= 360
    page.close()


def upload(page, content, name="coffee.jpg"):
    page.set_input_files("#file", {"name": name, "mimeType": "image/jpeg", "buffer": content})


def tab_to(page, name):
    for _ in range(60):
        page.keyboard.press("Tab")
        if (
            page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent")
            == name
        ):
            return
    pytest.fail(f"the keyboard cannot reach {name}")


def test_asking_correcting_and_downloading_by_keyboard(page, examples):
    upload(page, (examples / "coffee.jpg").read_bytes())
    expect(page.locator("#question")).to_be_focused()
    expect(page.locator("#marks")).to_contain_text("plate")
    page.keyboard.type("What is the table made of?\n")
    expect(page.locator(".headline strong")).to_have_text("wood")
    expect(page.locator(".walk li.lit b")).to_have_text(["table", "wood"])
    assert page.locator(".candidate").count() > 1

    tab_to(page, "table")
    page.keyboard.press("Enter")
    tab_to(page, "New attribute")
    page.keyboard.type("glass\n")
    expect(page.locator(".headline strong")).to_have_text("glass")
    tab_to(page, "Download")
    with page.expect_download() as saved:
        page.keyboard.press("Enter")
    objects = json.loads(saved.value.path().read_bytes())["coffee"]["objects"]
    assert [item["attributes"] for item in objects.values() if item["name"] == "table"] == [
        ["glass"]
    ]
    page.click("#undo")
    expect(page.locator(".headline strong")).to_have_text("wood")


def test_names_stay_text(page, examples):
    upload(page, (examples / "coffee.jpg").read_bytes(), f"{MARKUP}.jpg")
    expect(page.locator("#file-name")).to_have_text(f"{MARKUP}.jpg")
    page.click("#objects >> text=table")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator("#objects")).to_contain_text(MARKUP)
    page.fill("#question", f"What is made of wood? {MARKUP}")
    page.keyboard.press("Enter")
    expect(page.locator(".headline")).to_be_visible()
    assert page.locator("main img").count() == 1


def test_a_bad_file_gets_its_cause(page):
    upload(page, b"not a photo")
    expect(page.get_by_role("alert")).to_have_text("the photo: not a readable image")


def test_debating(page):
    page.click("#to-debate")
    for name, text in (("head", "Ada Abe"), ("relation", "speaks"), ("tail", "German")):
        page.fill(f"[name={name}]", text)
    page.keyboard.press("Enter")
    expect(page.locator("#sides")).to_contain_text("Berlin")
    expect(page.locator("#verdict")).not_to_contain_text("probability")
    page.get_by_role("button", name="Strike").first.click()
    expect(page.locator(".struck")).to_have_count(1)
    page.fill("[name=path]", "-lives in-> Paris")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("has no fact Ada Abe -lives in-> Paris")
    page.fill("[name=path]", "-lives in-> Berlin <-lives in- Jia Berg")
    page.keyboard.press("Enter")
    expect(page.locator("#sides")).to_contain_text("Yours")
    page.click("#say-false")
    expect(page.locator("#verdict")).to_contain_text("The judge disagrees with you")


def test_the_api_page_needs_no_other_host(page):
    page.click("text=API")
    expect(page.locator("#swagger-ui")).to_contain_text("/api/debate")
