"""/checks in Debian's Chromium, with a check that a model planned and one that it judges."""

import yaml
from playwright.sync_api import expect

from diagnoser.daemon.service import Daemon
from diagnoser.engine.loop import diagnose
from diagnoser.settings import Settings
from tests.support.browser import opened_page, served
from tests.support.checks import EXAMPLES, certificate
from tests.support.clusters import reader_of
from tests.support.model_server import ModelServer, Script

MARKUP = "<img src=x onerror=\"document.title='it ran'\">"
STEPS = [{"match": EXAMPLES["certificates"]["match"], "summary": f"It expires soon. {MARKUP}"}]
CHECKS = [
    {"name": "certificates", "every": "2s", "question": "Does any certificate expire within 14 days?"},
    {"name": "notes", "every": "1h", "question": "Do the release notes warn of anything?"},
    EXAMPLES["volumes"],
]


def planner(request):
    return {"steps": STEPS} if "within 14 days" in request.last else {"judgement": "The notes are prose."}


def test_it_follows_each_result_and_gives_a_plan_to_pin(tmp_path):
    cluster = [reader_of(certificate("tls", 60))]
    with ModelServer(Script(check_planner=[planner], check_judge=[{"result": "unknown"}])) as model:
        given = {"database_url": f"sqlite:///{tmp_path}/daemon.db", "checks": CHECKS, "scans": False, "watch": False}
        settings = Settings.model_validate(given | {"model": model.settings})
        daemon = Daemon(settings, lambda run, _, *rest: diagnose(run, cluster[0], *rest), {"default": cluster[0]})
        with served(daemon) as url, opened_page() as page:
            page.goto(f"{url}/checks")
            certificates, notes, volumes = (page.locator(f'[data-check="{each["name"]}"]') for each in CHECKS)
            expect(certificates.locator(".status.pass")).to_be_visible()
            expect(volumes.locator(".status.unknown")).to_be_visible()
            expect(volumes).to_contain_text("prometheus.url is not set")
            expect(notes).to_contain_text("It is judged at every run, the last time for 2 model calls")

            certificates.get_by_text("Plan", exact=True).click()
            certificates.get_by_role("button", name="Copy the plan").click()
            assert yaml.safe_load(page.evaluate("navigator.clipboard.readText()")) == {"steps": STEPS}

            cluster[0] = reader_of(certificate("tls", 3))
            expect(certificates.locator(".answer")).to_contain_text(f"Certificate shop/tls. It expires soon. {MARKUP}")
            expect(certificates.locator(".command")).to_be_visible()  # what was unfolded stays so
            certificates.get_by_text("History", exact=True).click()
            expect(certificates.locator("ol .status")).to_have_text(["fail", "pass"])
            assert page.title() != "it ran"
            page.set_viewport_size({"width": 375, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert model.roles.count("check_planner") == 2
