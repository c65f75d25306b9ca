"""Driving the assessors' app as a person would."""

from contextlib import closing, contextmanager

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)> <script>document.title = 'lost'</script>"
NARROW = {"width": 390, "height": 700}


def queue(study, rubric="assignment", **options):
    with closing(study.desk()) as desk:
        return desk.make_queue(rubric, "all", **options)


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


@contextmanager
def held_back(page, address):
    """Meanwhile the next POST to it does not reach the app. Gives a function that waits for that POST."""
    held = []

    def hold(route):
        if route.request.method == "POST" and not held:
            held.append(route)
        else:
            route.continue_()

    def wait():
        while not held:
            page.wait_for_timeout(10)

    page.route(address, hold)
    yield wait
    held[0].continue_()


def in_view(locator):
    expect(locator).to_be_in_viewport(ratio=0.99)
