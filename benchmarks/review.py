"""How soon the review page opens with 1,000 pictures, and the editor's result follows a key."""

import shutil
import statistics
import tempfile
from pathlib import Path

from measure import carecom, make_inputs, timed
from playwright.sync_api import sync_playwright

from support.jobs import multiplied
from support.pages import Editor, press, reviewing, visiting

FIRST_PICTURE = "document.querySelector('figure img')?.naturalWidth > 0"


def job_in(folder):
    inputs = make_inputs(folder, 1, 1, (3840, 2160))
    (inputs["products"] / "0.png").rename(inputs["products"] / "p0.png")
    (inputs["backgrounds"] / "0.jpg").rename(inputs["backgrounds"] / "b0.jpg")
    carecom("batch", **inputs, out=folder / "out")
    return multiplied(folder / "out", 1000).root


def main():
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with reviewing(job_in(Path(name))) as address, visiting(browser, "about:blank") as page:
            seconds = timed(lambda: (page.goto(address), page.wait_for_function(FIRST_PICTURE)))
            print(f"the page with 1,000 pictures: {seconds:.2f} s")
            for label in "first", "again":
                seconds = timed(lambda: (press(page.locator("figure").first, "Edit"), Editor(page)))
                print(f"opening the editor on 4K, {label}: {seconds:.2f} s")
                editor = Editor(page)
                keys = [timed(lambda e=editor: e.key("Shift+ArrowLeft")) for _ in range(9)]
                print(f"from a key to the result: {statistics.median(keys):.2f} s")
                press(page.locator("#editing"), "Close")


if __name__ == "__main__":
    main()
