"""What a user does in a tab. Each action waits until the page has finished with it."""

from itertools import pairwise

PATIENCE = 60_000  # milliseconds


class User:
    def __init__(self, page, address):
        self.page, self.address = page, address

    def __call__(self, selector, **options):
        return self.page.locator(selector, **options)

    def wait(self):
        self.page.wait_for_selector("body[aria-busy=false]", state="attached")
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.wait()

    def type(self, text):
        self.press(*("Enter" if letter == "\n" else letter for letter in text))

    def push(self, selector):
        self(selector).click()
        self.wait()

    def tap(self, selector):
        """Chromium sends a tap's click later, and none at all if the tap stops a swipe's momentum."""
        target = self(selector).first
        target.evaluate(_WATCH)
        for _ in range(5):
            target.tap()
            if self.page.evaluate(_TAPPED):
                return self.wait()
        raise AssertionError(f"{selector} takes no tap")

    def on_screen(self, point):
        script = "([x, y]) => new DOMPoint(x, y).matrixTransform(world.getScreenCTM()).toJSON()"
        found = self.page.evaluate(script, list(point))
        return found["x"], found["y"]

    def click(self, *points, **options):
        for point in points:
            self.page.mouse.click(*self.on_screen(point), **options)
            self.wait()

    def drag(self, *points):
        first, *rest = map(self.on_screen, points)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in rest:
            self.page.mouse.move(*point, steps=2)
        self.page.mouse.up()
        self.wait()

    def touch(self, *paths):
        """Move a finger along each path of points, all at once."""
        device = self.page.context.new_cdp_session(self.page)
        steps = list(zip(*([self.on_screen(point) for point in path] for path in paths), strict=True))
        for before, fingers in pairwise([None, *steps, []]):
            kind = "touchStart" if before is None else "touchMove" if fingers else "touchEnd"
            points = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(fingers)]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        self.page.evaluate("new Promise(requestAnimationFrame)")
        self.wait()

    def objects(self):
        """The class and area of each object in the list."""
        rows = (text.replace("✓", "").split() for text in self("#objects button").evaluate_all(_TEXTS))
        return sorted((" ".join(row[:-2]), int(row[-2])) for row in rows)

    def tags(self):
        return self("#tags .chip:not(.absent) .clipped").all_inner_texts()

    def retrain(self):
        self.push("#retrain")
        self.wait_for_files()
        if self("#training").is_visible():
            self.push("#training-close")

    def wait_for_files(self):
        self.page.wait_for_selector("body:not(.writing)[aria-busy=false]", state="attached")

    def export(self, name):
        self.push("#export")
        self(f"#formats [value={name}]").check()
        self.push("#export-now")
        self.push("#training-close")

    def overflows(self):
        """The controls that are cut off at the side, other than in a strip that scrolls."""
        return self.page.evaluate(_OVERFLOWS)


_WATCH = """node => {
  window.tapped = false;
  node.addEventListener("click", () => { window.tapped = true; }, { once: true });
}"""
_TAPPED = """async () => {
  for (let n = 0; n < 40 && !window.tapped; n++) await new Promise((done) => setTimeout(done, 50));
  return window.tapped;
}"""
_TEXTS = "rows => rows.map(row => [...row.children].map(cell => cell.textContent).join(' '))"
_OVERFLOWS = """() => [...document.querySelectorAll("button, input, select, td, th, .card")]
  .filter((node) => !node.closest("#classes, #objects, #tags") && node.checkVisibility())
  .filter((node) => node.getBoundingClientRect().right > screen.width + 1)
  .map((node) => node.outerHTML.slice(0, 60))"""
