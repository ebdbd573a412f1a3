"""Someone working through the study's page, by what they can see."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
LAPTOP = {"viewport": {"width": 1366, "height": 650}}


def block_storage(page):
    page.add_init_script("Object.defineProperty(window, 'localStorage', { get() { throw new DOMException('') } })")


# Runs a test in a browser that allows local storage, and in one that does not.
with_and_without_storage = pytest.mark.parametrize("storage", [None, block_storage], ids=["storage", "no storage"])


class Visitor:
    def __init__(self, page):
        self.page = page

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).click()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def begin(self):
        self.press("I agree to take part")
        self.press("Start")
        return self

    def read_to_the_end(self):
        expect(self.page.locator(".more")).to_be_visible()
        self.page.keyboard.press("End")
        expect(self.page.locator(".more")).to_be_hidden()

    def rate(self, question, value):
        self.page.get_by_role("group", name=question).locator(f'input[value="{value}"]').check()

    def fill_in(self, label="cat"):
        self.page.get_by_role("radio", name=label, exact=True).check()
        self.rate("How confident", 8)
        if self.page.get_by_role("group", name="How useful").is_visible():
            self.rate("How useful", 3)

    def answer(self, *numbers, label="cat"):
        for number in numbers:
            self.sees(f"Item {number} of")
            self.fill_in(label)
            self.press("Continue")

    def finish(self):
        self.rate("How much do you trust", 7)
        self.press("Finish")
        return self.code()

    def code(self):
        return self.page.locator("#code").inner_text()

    def check_accessible(self):
        if not AXE.exists():
            pytest.skip("axe-core is not installed: run npm ci")
        self.page.evaluate(AXE.read_text(encoding="utf-8"))
        found = self.page.evaluate("tags => axe.run({runOnly: tags})", WCAG)["violations"]
        assert [(rule["id"], [node["html"] for node in rule["nodes"]]) for rule in found] == []
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
