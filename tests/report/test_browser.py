"""The page in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

NON_WHITE_FRACTIONS_SCRIPT = """() => [...document.images].map(image => {
    if (!image.naturalWidth) return 0;
    const size = [image.naturalWidth, image.naturalHeight];
    const context = new OffscreenCanvas(...size).getContext("2d");
    context.drawImage(image, 0, 0);
    const pixels = new Uint32Array(context.getImageData(0, 0, ...size).data.buffer);
    return pixels.reduce((count, pixel) => count + (pixel != 0xffffffff), 0) / pixels.length;
})"""


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if path is None:
        pytest.skip("Install Chromium, so that `chromium` is on PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.parametrize("fixture_name", ["single_series_run", "panel_run", "full_detail_run"])
def test_a_copy_of_the_page_renders_every_figure_without_errors_or_horizontal_overflow(
    browser, request, tmp_path, fixture_name, width
):
    run = request.getfixturevalue(fixture_name)
    page_url = (tmp_path / "copy.html").as_uri()
    shutil.copy(run.page_path, tmp_path / "copy.html")
    with browser.new_page(viewport={"width": width, "height": 800}) as page:
        errors, requested_urls = [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda error: errors.append(error))
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto(page_url)
        assert errors == []
        assert [url for url in requested_urls if not url.startswith("data:")] == [page_url]
        figure_ids = page.evaluate("[...document.querySelectorAll('figure')].map(figure => figure.id)")
        assert sorted(figure_ids) == sorted(f"figure-{figure}" for figure in run.figure_names)
        assert all(0.01 < fraction < 0.9 for fraction in page.evaluate(NON_WHITE_FRACTIONS_SCRIPT))
        page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_markup_in_names_is_shown_as_text(browser, panel_run):
    with browser.new_page() as page:
        page.goto(panel_run.page_path.as_uri())
        assert page.locator("script, b").count() == 0
        assert page.locator("h1").inner_text() == "Forecast of $a^$ <b>"
        assert set(page.locator("h3").all_inner_texts()) == {"<script>alert(1)</script>", "東京 $x^$"}


def test_printing_expands_the_collapsed_tables(browser, single_series_run):
    with browser.new_page() as page:
        page.goto(single_series_run.page_path.as_uri())
        visibility_script = "document.querySelector('pre').checkVisibility()"
        assert not page.evaluate(visibility_script)
        page.emulate_media(media="print")
        assert page.evaluate(visibility_script)
