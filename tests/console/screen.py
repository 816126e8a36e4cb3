"""What a user sees and does in the console."""

from datetime import datetime

from playwright.sync_api import expect

from eigenwatch.demo.plant import TAGS
from tests.harness import stamp


def press(scope, text):
    scope.get_by_role("button", name=text, exact=True).click()


def follow(scope, text):
    scope.get_by_role("link", name=text, exact=True).click()


def answer(page, verb, **fields):
    """Fill in the open dialog and confirm it."""
    dialog = page.get_by_role("dialog")
    for label, text in fields.items():
        dialog.get_by_label(label).fill(text)
    press(dialog, verb)
    expect(dialog).to_have_count(0)


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def drop(page, content, name="history.csv"):
    file = {"name": name, "mimeType": "text/csv", "buffer": content.encode()}
    page.locator("main:not(:has([inert]))").get_by_label("Drop a").set_input_files(file)  # as a hand could


def as_csv(values, tags=tuple(TAGS), start=0):
    """A row a second, under a row of units."""
    lines = [["timestamp", *tags], ["", *TAGS.values()]]
    lines += [[stamp(start + second), *map(str, row)] for second, row in enumerate(values.round(4))]
    return "\n".join(map(",".join, lines))


def fact(page, name):
    return page.locator(f"dt:text-is('{name}') + dd")


def blamed(page):
    """The rows of the contributions, first the worst."""
    return page.get_by_role("region", name="Contributions").locator("tbody tr")


def milliseconds(second):
    return 1000 * datetime.fromisoformat(stamp(second)).timestamp()


class Chart:
    def __init__(self, page, label):
        self.page, self.node = page, page.get_by_label(label, exact=True)
        self.node.locator(".nsewdrag").wait_for()

    def trace(self, name):
        return self.node.evaluate("(chart, name) => chart.data.find((trace) => trace.name === name)", name)

    def layout(self):
        return self.node.evaluate("(chart) => chart.layout")

    def point(self, second):
        """Where on the screen that second of the test's clock is."""
        self.node.scroll_into_view_if_needed()
        box, (start, end) = self.node.locator(".nsewdrag").bounding_box(), self.layout()["xaxis"]["range"]
        across = (milliseconds(second) - start) / (end - start)
        return box["x"] + across * box["width"], box["y"] + box["height"] / 2

    def click(self, second):
        self.page.mouse.click(*self.point(second))

    def drag(self, first, last):
        start, end = self.point(first), self.point(last)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()
