"""A correction in Debian's Chromium: given on one incident, exported, and shown when the same signals return."""

import tarfile

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from diagnoser.cli import build_app
from diagnoser.daemon.service import Daemon
from diagnoser.engine.loop import diagnose
from diagnoser.settings import Settings
from tests.support.browser import opened_page, served
from tests.support.daemon import CASES

WORDS = "The mirror had not synced <script>document.title = 'it ran'</script>"


@pytest.fixture
def url(tmp_path):
    values = {"database_url": f"sqlite:///{tmp_path}/daemon.db", "snapshot": CASES / "dsp-image.tar.gz"}
    with served(Daemon(Settings.model_validate(values | {"auth": {"token": "open-sesame"}}), diagnose)) as address:
        yield address


def sign_in(page):
    page.get_by_label("Your name").fill("on-call")
    page.get_by_label("Token").fill("open-sesame")
    page.get_by_role("button", name="Sign in").click()


def correct(page):
    page.get_by_role("button", name="Wrong…").click()
    page.get_by_label("What it really was").fill(WORDS)
    page.get_by_label("Its cause").select_option("image.registry_unreachable")
    page.get_by_role("button", name="Correct", exact=True).click()


def test_a_correction_is_exported_counted_shown_again_and_withdrawn(url, tmp_path):
    with opened_page() as page:
        page.goto(url)
        sign_in(page)
        page.locator("a.finding").click()
        correct(page)
        expect(page.locator("#feedback")).to_contain_text(WORDS)
        expect(page.locator("#timeline")).to_contain_text("Corrected by on-call (token)")
        first = page.url

        with page.expect_download() as download:
            page.get_by_role("link", name="Export case").click()
        with tarfile.open(download.value.path()) as archive:
            archive.extractall(tmp_path / "export", filter="data")
        scored = CliRunner().invoke(build_app(), ["eval", str(next((tmp_path / "export").iterdir()))])
        assert "expected image.registry_unreachable" in scored.output
        assert "said image.not_found on Deployment/dsp" in scored.output

        page.get_by_role("button", name="Close by hand…").click()
        page.get_by_role("button", name="Close", exact=True).click()
        page.get_by_role("link", name="Ask", exact=True).click()
        page.locator("main form button").first.click()
        page.get_by_role("link", name="Incidents", exact=True).click()
        page.locator("a.finding").click()
        expect(page.locator(".correction")).to_contain_text(WORDS)
        expect(page.locator("header.verdict")).to_contain_text("image.not_found")
        again = page.url
        assert again != first and "it ran" not in page.title()

        page.get_by_role("button", name="Right").click()
        page.get_by_role("link", name="Feedback").click()
        expect(page.locator("#causes td")).to_have_text(["image.not_found", "1", "1", "50%"])
        page.get_by_role("listitem").filter(has_text="mirror").get_by_role("button", name="Withdraw").click()
        expect(page.locator("#timeline")).to_contain_text("Withdrawn")
        page.goto(again)
        expect(page.locator(".correction")).to_have_count(0)


def test_with_no_script_a_correction_survives_an_ended_sign_in(url):
    with opened_page() as scripted:
        scripted.goto(url)
        sign_in(scripted)
        scripted.locator("a.finding").click()
        expect(scripted.locator("#feedback")).to_be_visible()

        page = scripted.context.browser.new_context(java_script_enabled=False).new_page()
        page.goto(scripted.url)
        sign_in(page)
        expect(page.locator("#feedback")).to_be_visible()
        page.context.clear_cookies()
        correct(page)
        sign_in(page)
        page.get_by_role("button", name="Correct").click()
        expect(page.locator("#feedback")).to_contain_text(f"{WORDS} (image.registry_unreachable)")
