"""Driving the assessors' app as a person would."""

import time
from contextlib import closing, contextmanager

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)> <script>document.title = 'lost'</script>"
NARROW = {"width": 390, "height": 700}


def queue(study, rubric="assignment", **options):
    with closing(study.desk()) as desk:
        return desk.make_queue(rubric, "all", **options)


def finish(desk, name, number, label=2):
    """Give the same label to all that the queue has for this person, and return the last screen."""
    while (screen := desk.next(name, number))["items"]:
        desk.save(name, number, screen["at"], label)
    return screen


def labelled(study, name):
    return sum(c.labelled for c in study.status().coverage if c.by == name)


def settled(page):
    page.wait_for_selector("body:not([aria-busy=true])")


def press(page, *keys):
    """Each key, once the page has finished with the one before."""
    for key in keys:
        expect(page.locator(".labels, .empty")).to_be_visible()
        page.keyboard.press(key)
        settled(page)


def click_twice(target, *, slowly=False):
    """A double click. In a slow one, the page has long finished with the first click when the second comes."""
    page = target.page
    settled(page)
    target.hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        if slowly:
            settled(page)
    settled(page)


def wait_until(page, condition):
    """Fail after 20 seconds, so that a request that never comes cannot hang the tests."""
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "The page never made the request."
        page.wait_for_timeout(10)


def wait_for_interception(page):
    """A request that follows at once on a page's first route can get past it."""
    probe = "/static/dom.js?probe"
    page.route(lambda url: url.endswith(probe), lambda route: route.fulfill(status=204))
    status = "address => fetch(address, {cache: 'no-store'}).then(reply => reply.status)"
    wait_until(page, lambda: page.evaluate(status, probe) == 204)


@contextmanager
def held_back(page, address):
    """Meanwhile the next POST to it does not reach the app. Gives a function that waits for that POST."""
    held = []

    def hold(route):
        if route.request.method == "POST" and not held:
            held.append(route)
        else:
            route.continue_()

    page.route(address, hold)
    wait_for_interception(page)
    yield lambda: wait_until(page, lambda: held)
    held[0].continue_()


@contextmanager
def lost_until_reload(page, address):
    """Meanwhile no POST to it reaches the app. Then the page is left, and loaded again once they do."""
    page.route(address, lambda route: route.abort() if route.request.method == "POST" else route.continue_())
    wait_for_interception(page)
    yield
    expect(page.get_by_role("alert")).to_contain_text("It is kept in this browser")
    url = page.url
    page.goto("about:blank")
    page.unroute(address)
    page.goto(url)


def confirming(button, *, accept=True):
    """Click, answer the question that the page asks, and return that question."""
    asked = []
    button.page.once(
        "dialog",
        lambda dialog: (asked.append(dialog.message), (dialog.accept if accept else dialog.dismiss)()),
    )
    button.click()
    settled(button.page)
    [question] = asked
    return question


def uncovered(locator):
    """Wait until all of it is in view, with nothing on top of its corners."""
    settled(locator.page)
    in_view(locator)
    assert locator.evaluate(
        """shown => {
            const { left, right, top, bottom } = shown.getBoundingClientRect();
            const corners = [[left + 4, top + 4], [right - 4, bottom - 4]];
            return corners.every((at) => shown.contains(document.elementFromPoint(...at)));
        }"""
    )


def in_view(locator):
    expect(locator).to_be_in_viewport(ratio=0.99)
