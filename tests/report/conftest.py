import os
import shutil

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
# Chromium would start a spare renderer and its address bar for each page. This list replaces Playwright's
# own, so it also names the features there that use the network.
UNUSED_FEATURES = [
    *("SpareRendererForSitePerProcess", "PreloadTopChromeWebUI", "WebUIOmniboxPopup", "WebUIOmniboxAimPopup"),
    *("MediaRouter", "DialMediaRouteProvider", "GlobalMediaControls", "OptimizationHints", "Translate"),
    *("NetworkTimeServiceQuerying", "PreconnectToSearch", "AimEnabled", "LensOverlay", "PaintHolding"),
]


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and "CI" not in os.environ:
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        arguments = [*OFFLINE, f"--disable-features={','.join(UNUSED_FEATURES)}"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)


@pytest.fixture
def open_report(browser):
    """Opens a report. Any console message, script error or request fails the test."""
    faults, pages = [], []

    def open_page(path, **options):
        page = browser.new_page(**options)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda request: request.url.startswith(path.as_uri()) or faults.append(request.url)
        )
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not faults
