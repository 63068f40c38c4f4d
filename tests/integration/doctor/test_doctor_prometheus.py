"""`doctor` and a real Prometheus that a fleet shares."""

import json
import time

from typer.testing import CliRunner

from diagnoser.cli import build_app
from tests.support.daemon import CASES
from tests.support.services import prometheus


def test_a_selector_that_matches_nothing_fails_and_names_the_values(tmp_path):
    points = [(time.time() - ago, 1) for ago in (90, 60, 30)]
    history = [(f'orders{{cluster="{name}"}}', points) for name in ("eu", "prod-us")]
    recorded = {"snapshot": str(CASES / "dsp-image.tar.gz")}
    selectors = {"labelled": 'site="x"', "negated": 'cluster!="eu"', "whole": "", "garbled": "cluster=eu"}
    clusters = {"eu": recorded, "us": recorded}
    clusters |= {name: recorded | {"prometheus": {"selector": selector}} for name, selector in selectors.items()}
    with prometheus(tmp_path, history) as url:
        settings = {"clusters": clusters, "prometheus": {"url": url}, "database_url": f"sqlite:///{tmp_path}/d.db"}
        (tmp_path / "settings.yaml").write_text(json.dumps(settings))
        done = CliRunner().invoke(build_app(), ["doctor", "--config", str(tmp_path / "settings.yaml"), "-o", "json"])

    failed = {check["cluster"]: check for check in json.loads(done.stdout)["checks"] if check["status"] == "failed"}
    assert (done.exit_code, list(failed)) == (1, ["us", "labelled", "garbled"])
    assert failed["us"]["detail"].endswith('nothing that matches cluster="us"; cluster has the values eu, prod-us')
    assert failed["labelled"]["detail"].endswith("nothing there has the label site")
    assert all("selector" in check["fix"] for check in failed.values())
