"""Working the editor and the review page with a real mouse and keys."""

import subprocess
import sys
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect

from support.commands import words

expect.set_options(timeout=120_000)
SCREEN = {"width": 1600, "height": 950}


@contextmanager
def visiting(browser, address):
    """A page on which no script may fail."""
    with browser.new_context(viewport=SCREEN) as context:
        page, problems = context.new_page(), []
        page.set_default_timeout(120_000)
        context.on("weberror", lambda error: problems.append(error.error))
        page.goto(address)
        yield page
    assert not [each for each in problems if "carecom" in each.stack]


@contextmanager
def reviewing(out, *before, **options):
    """The address of `carecom review`. `before` goes before Python on its command line."""
    line = words(
        *before, sys.executable, "-m", "carecom_core", "review", out, **{"port": 0} | options
    )
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def ready_graph(page):
    page.wait_for_function("window.app?.extensionManager?.workflow.activeWorkflow")


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


class Editor:
    """Points are fractions of the plate."""

    def __init__(self, page):
        self.page, self.root = page, page.locator(".carecom-editor")
        self.settle()

    def settle(self):
        expect(self.root.locator("svg.rendered")).to_be_visible()

    def _bounds(self, selector):
        bounds = self.root.locator(selector).first.evaluate("node => node.getBoundingClientRect()")
        return np.array([bounds[side] for side in ("left", "top", "right", "bottom")])

    def _on_screen(self, point):
        plate = self._bounds("svg > image")
        return plate[:2] + np.array(point) * (plate[2:] - plate[:2])

    def corners(self, part="product"):
        plate = self._bounds("svg > image")
        shown = self._bounds(f"[data-part={part}]")
        return (shown - np.tile(plate[:2], 2)) / np.tile(plate[2:] - plate[:2], 2)

    def middle(self, part):
        return self.corners(part).reshape(2, 2).mean(axis=0)

    def drag(self, *points):
        self.page.mouse.move(*self._on_screen(points[0]))
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*self._on_screen(point), steps=3)
        self.page.mouse.up()
        self.settle()

    def stand_at(self, foot):
        x1, y1, x2, y2 = self.corners()
        self.drag([(x1 + x2) / 2, (y1 + y2) / 2], [foot[0], foot[1] - (y2 - y1) / 2])

    def click(self, point):
        self.page.mouse.click(*self._on_screen(point))

    def key(self, name):
        self.page.keyboard.press(name)
        self.settle()
