"""`scan` and `ask` as whole processes: what goes to which stream, and the exit status."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

DSP = Path(__file__).parents[2] / "cases" / "dsp-image.tar.gz"


def diagnoser(*arguments, **environment):
    clean = {name: value for name, value in os.environ.items() if not name.startswith("DIAGNOSER_")}
    command = [sys.executable, "-m", "diagnoser", *arguments]
    return subprocess.run(command, env=clean | environment, capture_output=True, encoding="utf-8", check=False)


def test_json_is_utf_8_on_stdout_and_progress_is_on_stderr():
    done = diagnoser("ask", "如何修复DSP服务？", "--snapshot", DSP, "-o", "json", PYTHONIOENCODING="ascii")
    assert done.returncode == 0
    assert json.loads(done.stdout)["objective"] == "如何修复DSP服务？"
    assert "Survey" in done.stderr


def test_a_command_is_never_wrapped_and_fail_on_sets_the_status():
    done = diagnoser("scan", "--snapshot", DSP, "--fail-on", "Warning", COLUMNS="40")
    assert done.returncode == 1
    assert "kubectl -n ads set image deployment/dsp dsp=nginx:latest\n" in done.stdout


@pytest.mark.parametrize(
    ("option", "content", "status", "told"),
    [("--config", "playboks: true", 2, "playbooks"), ("--snapshot", "{", 3, "given.yaml")],
)
def test_bad_input_is_named_without_a_traceback(tmp_path, option, content, status, told):
    (tmp_path / "given.yaml").write_text(content)
    done = diagnoser("scan", option, tmp_path / "given.yaml")
    assert (done.returncode, done.stdout) == (status, "")
    assert told in done.stderr and "Traceback" not in done.stderr


def test_version():
    project = tomllib.loads((Path(__file__).parents[3] / "pyproject.toml").read_text())["project"]
    done = diagnoser("--version")
    assert (done.returncode, done.stdout) == (0, f"diagnoser {project['version']}\n")
