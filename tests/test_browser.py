"""The demo's report and MLflow's UI, as headless Chromium shows them."""

import csv
import re
import shutil
import socket
import subprocess
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
import requests

pytestmark = [pytest.mark.system, pytest.mark.xdist_group("demo")]

PATIENCE = 120_000  # milliseconds, for a machine that other tests keep busy
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def noisiest(demo):
    """Each method's row of results.csv at 30% key noise."""
    with (demo.root / "reports/methods/results.csv").open() as file:
        return {row["method"]: row for row in csv.DictReader(file) if (row["noise"], row["rate"]) == ("key", "0.3")}


@pytest.fixture(scope="module")
def ui(demo, wait_for):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def answering():
        with suppress(requests.ConnectionError):  # an open port may be only the command's check that it is free
            return requests.get(f"http://127.0.0.1:{port}/health", timeout=60).ok

    with subprocess.Popen(["sturdy", "ui", "--port", str(port)], cwd=demo.root, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(answering, server)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1400, "height": 900}) as context:
        context.set_default_timeout(PATIENCE)
        yield context.new_page()


def test_the_report_needs_nothing_but_itself(page, demo, noisiest):
    address, requested, complaints = (demo.root / "reports/methods/index.html").as_uri(), [], []
    page.on("request", lambda request: requested.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))  # what its own policy blocks lands here
    page.on("pageerror", complaints.append)
    page.goto(address, wait_until="networkidle")

    table = page.get_by_role("figure", name="demo (synthetic) de-en: test BLEU, key noise")
    cell = table.get_by_role("row", name=re.compile("^dcd")).get_by_role("cell").nth(4)
    assert cell.inner_text() == f"{float(noisiest['dcd']['bleu']):.1f}†‡"
    assert "over continued: 95% interval" in cell.get_attribute("title")
    assert page.locator("mark").first.is_visible()
    assert all(
        "(synthetic)" in title for title in page.locator(".table, .plot").locator("figcaption").all_text_contents()[:-1]
    )

    label, inks = page.locator("svg text", has_text="words changed").first, set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        inks.add(ink := label.evaluate("text => getComputedStyle(text).fill"))
        assert ink == page.evaluate("getComputedStyle(document.body).color")
    assert len(inks) == 2
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert label.bounding_box()["height"] >= 10
    assert (requested, complaints) == ([address], [])


def test_two_runs_are_compared_in_mlflow(page, ui, noisiest):
    hosts = set()
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    page.goto(f"{ui}/#/experiments/1/runs?workflowType=machine_learning")
    page.get_by_role("gridcell", name="methods (demo de-en)").get_by_role("button").first.click()
    for method in ("baseline", "dcd"):
        name = page.get_by_role("link", name=f"{method} (demo de-en)", exact=True)
        page.get_by_role("row").filter(has=name).get_by_role("checkbox").first.check()
    page.get_by_role("button", name="Compare", exact=True).click()

    def compared(name):
        row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=name, exact=True))
        row.wait_for()
        return row.get_by_role("cell").all_inner_texts()

    methods = compared("method")
    assert dict(zip(methods, compared("method.alpha"), strict=True)) == {"baseline": "", "dcd": "0.9"}
    # The metrics' names and values are separate grids, so only their height on the page ties them together.
    curve = page.get_by_role("link", name=re.compile(r"^by_rate_\w+\/bleu_key$"))
    curve.scroll_into_view_if_needed()
    height, numbers = curve.bounding_box()["y"], page.get_by_role("grid").get_by_text(re.compile(r"^[\d.]+$"))
    shown = [float(cell.inner_text()) for cell in numbers.all()[:8] if abs(cell.bounding_box()["y"] - height) < 20]
    assert shown == pytest.approx([float(noisiest[method]["bleu"]) for method in methods], abs=0.01)
    curve.click()
    page.locator(".scatterlayer .trace").nth(1).wait_for(state="attached")  # a line over the rates for each run
    assert hosts - {None} == {"127.0.0.1"}


def test_the_ui_serves_the_files_of_a_run(ui, noisiest):
    query = {"run_uuid": noisiest["ft"]["run_id"], "path": "samples.json"}
    samples = requests.get(f"{ui}/get-artifact", query, timeout=60).json()
    assert samples["columns"] == ["noise", "rate", "source", "translation", "reference"]
