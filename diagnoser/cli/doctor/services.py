"""The checks of the settings, model, tools and notices. Each part tries itself; here is what to do when it fails."""

from collections.abc import Container, Iterator
from importlib.util import find_spec

from diagnoser.cli.doctor.result import Result
from diagnoser.daemon.notices.channels import NoticeError, check_channel
from diagnoser.engine import prompts
from diagnoser.engine.checks.problems import problems_of
from diagnoser.errors import DiagnoserError
from diagnoser.llm.check import check_models
from diagnoser.settings import Settings
from diagnoser.tools.outside.health import check_tools

_TRUST = "Behind a proxy or a private CA, set HTTPS_PROXY or SSL_CERT_FILE; in the chart, proxy or extraCAs."
_EXTRA = "Install the extra. For the image, build it with --build-arg EXTRAS=all, or with the extra's name."
_SELECTOR = (
    "Set {0}.selector to a value that is there; in a fleet, under the cluster. A server with one cluster needs none."
)
_TOOL_FIXES = {
    "search": "Check search.url or search.api_key. SearXNG must have json among its search.formats.",
    "prometheus": "Check prometheus.url, and its token, headers, ca_file and selector.",
    "prometheus.selector": _SELECTOR.format("prometheus") + " Prometheus's own queries do not see its external_labels.",
    "jaeger": "Check jaeger.url, which is that of its query service, and its token, headers and ca_file.",
    "tempo": "Check tempo.url, which is that of its query frontend, and its token, headers and ca_file.",
    "loki": "Check loki.url, and its token, headers, ca_file, labels and selector.",
    "loki.selector": _SELECTOR.format("loki"),
    "ssh": "Check the host's address and host_key in ssh.hosts, and that ssh.user is let in with ssh.key_file.",
    "mcp": "Check the server's command or url in `mcp`, and the names in its `tools`.",
    "plugins": "Install its package (for the image, with --build-arg PACKAGES=…), or take it out of `plugins`.",
}


def check_choices(settings: Settings) -> Iterator[Result]:
    """Settings that are each valid, but will not do together or with what is installed."""
    if not settings.playbooks and not settings.model.configured:
        detail = "is false and no model is configured, so nothing could find a cause"
        yield Result("settings", "playbooks", "failed", detail, "Set model.name, or playbooks: true.")
    if settings.strategy == "classic" and find_spec("langchain_experimental") is None:
        yield Result("settings", "strategy", "failed", "classic needs the extra classic", _EXTRA)
    try:
        prompts.load(settings.model.prompts)
    except DiagnoserError as error:
        yield Result("settings", "model.prompts", "failed", str(error), "Rename the file, or save it as UTF-8.")
    for problem in problems_of(settings):
        yield Result("settings", problem.name, "warning", problem.detail, problem.fix)
    if not any(check.is_scan for check in settings.scheduled):
        detail = "no scan is scheduled, so the daemon misses whatever no alert or change points to"
        yield Result("settings", "checks", "warning", detail, "Set scans: true, and leave `checks` unset or not empty.")
    if settings.notices and not settings.public_url:
        fix = "Set it to the address at which people reach the pages."
        yield Result("settings", "public_url", "warning", "is not set, so notices link to no page", fix)


def check_model(settings: Settings) -> Iterator[Result]:
    if not settings.model.configured:
        yield Result("model", "model", "off", "none is configured, so the playbooks diagnose alone")
    for model in check_models(settings.model):
        if not model.reachable:
            yield Result(
                "model", model.model, "failed", model.detail, f"Check its name, base_url and api_key. {_TRUST}"
            )
        elif not model.calls_tools:
            fix = "Turn on tool calling in its server, or choose a model that has it."
            yield Result("model", model.model, "warning", model.detail, fix)
        else:
            yield Result("model", model.model, "ok", model.detail)


def check_outside_tools(settings: Settings, only: Container[str]) -> Iterator[Result]:
    if "search" in only and not settings.search.provider:
        yield Result("tools", "web search", "off", "not configured")
    for tool in check_tools(settings, only):
        if tool.ok:
            yield Result("tools", tool.name, "ok", tool.detail)
        else:
            own = _TOOL_FIXES.get(tool.setting, f"Reinstall the extra of {tool.name}.")
            fix = _EXTRA if "is not installed: pip" in tool.detail else own
            yield Result("tools", tool.name, "failed", tool.detail, fix)


def check_notices(settings: Settings, notify: bool) -> Iterator[Result]:
    if not settings.notices:
        yield Result("notices", "channels", "off", "none is configured, so nobody is told of a finding")
    for name, channel in settings.notices.items():
        try:
            service = check_channel(name, channel, send=notify)
        except NoticeError as error:
            yield Result("notices", name, "failed", str(error), f"Check the host and credentials in its url. {_TRUST}")
        except DiagnoserError as error:
            yield Result(
                "notices", name, "failed", str(error), "Write its url as Apprise's manual does for the service."
            )
        else:
            done = "took a test notice" if notify else "URL is well formed; --notify sends a test notice"
            yield Result("notices", name, "ok", f"{service} {done}")
