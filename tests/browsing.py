"""Opens pages from disk, and notices whatever goes wrong in them."""

from contextlib import contextmanager
from pathlib import Path

from axe_playwright_python.sync_playwright import Axe


@contextmanager
def watched(browser):
    """Yield a function that opens a file. Any script error, broken policy or use of the network fails the test."""
    faults, contexts = [], []

    def open_page(path, width=1200, **settings):
        contexts.append(browser.new_context(offline=True, viewport={"width": width, "height": 800}, **settings))
        page = contexts[-1].new_page()
        page.set_default_timeout(10_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "ERR_FILE_NOT_FOUND" in message.text or faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))
        page.goto(Path(path).resolve().as_uri())
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults


def serious_violations(page):
    found = Axe().run(page).response["violations"]
    return [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")]
