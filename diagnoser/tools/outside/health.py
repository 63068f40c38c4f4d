"""One cheap check of each configured tool, for `diagnoser doctor`."""

import re
import time
from collections.abc import Callable, Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

from diagnoser.phrases import counted, listed
from diagnoser.redaction import Redactor
from diagnoser.settings import Settings
from diagnoser.settings.tools import McpServer, ToolSettings
from diagnoser.tools.outside import extras, mcp, plugins
from diagnoser.tools.outside.bridge import ServiceError
from diagnoser.tools.outside.http import Service
from diagnoser.tools.outside.printed import Printed
from diagnoser.tools.outside.prometheus import client
from diagnoser.tools.outside.prometheus.sources import CADVISOR, discover
from diagnoser.tools.outside.search import search
from diagnoser.tools.outside.ssh import connection
from diagnoser.tools.outside.traces.sampling import Tracer, tracers

_MATCHER = re.compile(r"""(\w+)\s*(?:=~|!~|!=|=)\s*(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)""")
_VALUES_SHOWN = 30


class ToolCheck(NamedTuple):
    setting: str
    """The one that configures the tool, or the one within it that is at fault."""
    name: str
    ok: bool
    detail: str


class _NoMatch(ServiceError):
    """The service is well, but its `selector` leaves nothing."""


def check_tools(settings: Settings, only: Container[str] = tuple(ToolSettings.model_fields)) -> list[ToolCheck]:
    """Never raises. Empty where nothing is configured. `only` names settings."""
    redact = Redactor().text

    def attempt(setting: str, name: str, check: Callable[[], str]) -> ToolCheck:
        try:
            return ToolCheck(setting, name, True, check())
        except _NoMatch as error:
            return ToolCheck(f"{setting}.selector", name, False, redact(str(error)))
        except ServiceError as error:
            return ToolCheck(setting, name, False, redact(str(error)))
        except Exception as error:
            return ToolCheck(setting, name, False, redact(f"{type(error).__name__}: {error}"))

    with ThreadPoolExecutor(8, thread_name_prefix="check") as pool:
        return list(pool.map(lambda check: attempt(*check), (each for each in _checks(settings) if each[0] in only)))


def _checks(settings: Settings) -> Iterator[tuple[str, str, Callable[[], str]]]:
    if settings.search.provider:
        yield "search", "web search", partial(_search, settings)
    if settings.prometheus.url:
        yield "prometheus", "Prometheus", partial(_prometheus, settings)
    for tracer in tracers(settings):
        yield tracer.service.name.lower(), tracer.service.name, partial(_tracer, tracer)
    if settings.loki.url:
        yield "loki", "Loki", partial(_loki, settings)
    if settings.read_page.enabled:
        yield "read_page", "read_page", _read_page
    if settings.compute.enabled:
        yield "compute", "compute", _compute
    for host in settings.ssh.hosts:
        yield "ssh", f"SSH {host}", partial(_ssh, settings, host)
    for name in settings.mcp:
        yield "mcp", f"MCP server {name}", partial(_mcp, name, settings.mcp[name])
    for name in settings.plugins:
        yield "plugins", f"plug-in {name}", partial(_plugin, name)


def _search(settings: Settings) -> str:
    return f"{len(search(settings.search, 'kubernetes CrashLoopBackOff'))} results for a trial"


def _prometheus(settings: Settings) -> str:
    service = Service.configured(client.NAME, settings.prometheus)

    def ask(query: str) -> list[client.Metric]:
        return client.metrics_in(service, service.request("/api/v1/query", data={"query": query}), str)

    def values_of(label: str, selector: str) -> list[str]:
        window = {"start": time.time() - 3600, "end": time.time()}
        narrowed = {"match[]": f'{{__name__=~".+",{selector}}}'} if selector else {}
        return service.request(f"/api/v1/label/{label}/values", params=window | narrowed).get("data") or []

    installed = discover(settings.prometheus, ask)
    if not installed.names:
        _check_selector(service, settings.prometheus.selector, "__name__", values_of)
    lacks = []
    if CADVISOR not in installed.names:
        lacks.append(" With no cAdvisor metrics, CPU limits and leaks will not be seen.")
    if not installed.sources:
        lacks.append(" With no metrics of requests, slow and failing ones will not be seen.")
    return f"{service} answers, and has {', '.join(installed.names) or 'none of the known metrics'}.{''.join(lacks)}"


def _tracer(tracer: Tracer) -> str:
    services = tracer.api.services(tracer.service.request)
    return f"{tracer.service} answers, and has traces of {counted(len(services), 'service')}"


def _loki(settings: Settings) -> str:
    service = Service.configured("Loki", settings.loki)
    known = service.request("/loki/api/v1/labels").get("data") or []
    if lacking := [label for _, label in settings.loki.labels if label not in known]:
        raise ServiceError(
            f"{service} has no label {', '.join(lacking)}. Set loki.labels from: {', '.join(known[:30])}"
        )

    def values_of(label: str, selector: str) -> list[str]:
        narrowed = {"query": f'{{{label}=~".+",{selector}}}'} if selector else {}
        return service.request(f"/loki/api/v1/label/{label}/values", params=narrowed).get("data") or []

    _check_selector(service, settings.loki.selector, settings.loki.labels.namespace, values_of)
    return f"{service} answers, and has the labels"


def _check_selector(service: Service, selector: str, label: str, values_of: Callable[[str, str], list[str]]) -> None:
    """`label` is one that all the wanted series have. Only the server's index is read."""
    if not selector or values_of(label, selector):
        return
    found = {name: values_of(name, "") for name in _MATCHER.findall(selector)}
    told = (
        f"{name} has the values {listed(values, _VALUES_SHOWN)}" if values else f"nothing there has the label {name}"
        for name, values in found.items()
    )
    raise _NoMatch("; ".join((f"{service} has nothing that matches {selector}", *told)))


def _read_page() -> str:
    extras.require("pages")
    import trafilatura

    return f"trafilatura {trafilatura.__version__} is installed"


def _compute() -> str:
    extras.require("compute")
    from pydantic_monty import Monty

    with Monty(max_processes=1, request_timeout=10) as pool, pool.checkout() as session:
        return f"the sandbox starts, and says that 6 * 7 is {session.feed_run('6 * 7')}"


def _ssh(settings: Settings, host: str) -> str:
    output = connection.run(settings.ssh, host, "cat /proc/loadavg")
    if output.status:
        raise ServiceError(f"{host} accepts the key but runs no command: {output.text.strip()[:200]}")
    return "the host key is the pinned one, and commands run"


def _mcp(name: str, server: McpServer) -> str:
    printed = Printed()
    try:
        with printed:
            tools, lacking = mcp.tools_of(name, server, printed)
    except ServiceError as error:
        last = printed.last_lines(secrets=[value.get_secret_value() for value in server.env.values()])
        raise ServiceError(f"{error}. It printed:\n{last}" if last else str(error)) from error
    if lacking:
        raise ServiceError(f"It has no tool named {', '.join(lacking)}")
    return f"offers {', '.join(tool.name for tool in tools)}"


def _plugin(name: str) -> str:
    plugins.exports(name)
    return "loads"
