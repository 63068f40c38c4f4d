"""A fleet's pages in Debian's Chromium."""

import pytest
from playwright.sync_api import expect

from diagnoser.daemon.service import Daemon
from diagnoser.engine.loop import diagnose
from diagnoser.settings import Settings
from tests.support.api_server import ApiServer
from tests.support.browser import opened_page, served
from tests.support.daemon import CASES

RECORDINGS = {"eu": "dsp-image", "us": "dsp-image", "edge": "bad-command", "lab": "healthy-completed-pods"}


@pytest.fixture
def url(tmp_path):
    with ApiServer() as api:
        down = {"kubeconfig": api.kubeconfig(tmp_path)}
    clusters = {name: {"snapshot": CASES / f"{case}.tar.gz"} for name, case in RECORDINGS.items()} | {"down": down}
    settings = Settings.model_validate({"database_url": f"sqlite:///{tmp_path}/daemon.db", "clusters": clusters})
    with served(Daemon(settings, diagnose)) as address:
        yield address


def test_from_the_overview_to_one_clusters_command_and_a_question_about_it(url):
    with opened_page() as page:
        problems = []
        page.on("console", lambda message: problems.append(message.text))
        page.goto(url)
        expect(page.locator("#counts")).to_contain_text("3 clusters hurt")
        expect(page.locator("#unseen")).to_contain_text("down: It cannot be read.")
        expect(page.locator("#list a.row")).to_have_count(2)  # the bad image is one row

        page.locator("#list .beneath a").click()
        cluster = page.locator("#cluster").inner_text()
        expect(page.locator("#also-in")).to_contain_text({"eu": "us", "us": "eu"}[cluster])
        expect(page.locator(".command").first).to_contain_text("kubectl --context ")
        page.get_by_label("Ask a question").fill("Is dsp OK?")
        page.keyboard.press("Enter")
        expect(page.locator("#outcome")).to_contain_text("image.not_found")
        expect(page.locator("#heading")).to_contain_text(cluster)

        page.get_by_role("link", name="Clusters", exact=True).click()
        expect(page.locator("#list .level")).to_have_text(["hurt", "hurt", "hurt", "unseen", "well"])
        page.locator("[data-cluster=edge] a").click()
        expect(page.locator("#list a.row")).to_contain_text(["container.bad_command"])
        page.get_by_label("Cluster", exact=True).select_option("down")
        page.get_by_role("button", name="Filter").click()
        expect(page.get_by_role("heading", name="Could not look")).to_be_visible()

        page.goto(url)
        page.get_by_label("Ask a question").fill("Is dsp OK?")
        assert problems == []
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert").last).to_contain_text("Choose the cluster")
        page.get_by_role("combobox", name="Cluster").select_option("us")
        page.get_by_role("button", name="Ask", exact=True).click()
        expect(page.locator("#heading")).to_contain_text("us")
