"""Chromium on the console's page, and the steps that a clinician takes there."""

import contextlib
import shutil

from playwright.sync_api import expect, sync_playwright

LAPTOP, TABLET = {"width": 1366, "height": 768}, {"width": 820, "height": 1180}
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

expect.set_options(timeout=90_000)


@contextlib.contextmanager
def browsing(clinic, viewport=LAPTOP):
    """Yields the console's page. It must log no error, and ask nothing of any other address."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, errors = browser.new_page(viewport=viewport), []
        page.set_default_timeout(90_000)
        page.on("console", lambda it: it.type == "error" and errors.append(it.text))
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.on("request", lambda it: it.url.startswith(clinic.origin) or errors.append(it.url))
        page.goto(clinic.address)
        try:
            yield page
        finally:
            print(*errors, sep="\n")
        browser.close()
        assert not errors


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def go(page, name):
    tab = page.locator("nav:not([inert])").get_by_role("link", name=name, exact=True)
    tab.click()
    expect(tab).to_have_attribute("aria-current", "page")


def measure_fit(page, at_step=lambda heading: None):
    press(page, "Start the fit check")
    for heading in ("Take the socket off", "Put the socket on", "Contract the muscles"):
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        at_step(heading)
        press(page, "Measure")
    expect(page.get_by_role("button", name="Confirm the layout")).to_be_visible()


def plan_quickly(page, leave_out=(), repetitions=3, hold_s=0.8, rest_s=0):
    for grip in leave_out:
        page.get_by_role("checkbox", name=grip).uncheck()
    for name, value in {"Repetitions": repetitions, "Hold, seconds": hold_s, "Rest, seconds": rest_s}.items():
        page.get_by_label(name, exact=True).fill(str(value))
