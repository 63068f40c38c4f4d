"""Finds the cluster and the user to read it as, by kubectl's rules.

The official client's loader is not used for this: it is slow to import, and of several files it takes the last
one's `current-context`, where kubectl takes the first's, so it could diagnose another cluster than the user sees.
"""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from diagnoser.cluster.reader import Origin
from diagnoser.errors import ClusterError, UsageError
from diagnoser.safe_yaml import YamlError, load_documents

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")

_DEFAULT_FILE = "~/.kube/config"
_PATH_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")

Entry = dict[str, Any]


@dataclass(frozen=True)
class Target:
    """A kubeconfig's `cluster` and `user`, with their paths made absolute."""

    cluster: Entry
    user: Entry = field(repr=False)
    in_cluster: bool = False
    origin: Origin = field(default_factory=Origin)


def find_target(kubeconfig: str | None, context: str | None) -> Target:
    given = kubeconfig or os.environ.get("KUBECONFIG")
    named = [Path(part).expanduser() for part in (given or _DEFAULT_FILE).split(os.pathsep) if part]
    if files := [path for path in named if os.path.exists(path)]:  # noqa: PTH110 (Path.exists raises where HOME is closed)
        return _from_files(files, context)
    if given:
        raise UsageError(f"the kubeconfig {given} does not exist")
    if context:
        raise UsageError(f"there is no kubeconfig, and so no context {context!r}")
    if is_in_pod():
        return pod_target(None)
    raise ClusterError("no cluster to read: give --kubeconfig or --snapshot, set KUBECONFIG, or create ~/.kube/config")


def as_people_call_it(target: Target, context: str | None) -> Target:
    """A kubeconfig that Kubernetes mounted is on nobody's terminal, so commands name only people's `context`."""
    file = target.origin.kubeconfig
    is_mounted = file and Path(file).with_name("..data").is_symlink()  # how the kubelet swaps a volume's files
    return replace(target, origin=Origin(context)) if context and is_mounted else target


def is_in_pod() -> bool:
    return bool(os.environ.get("KUBERNETES_SERVICE_HOST"))


def pod_target(context: str | None) -> Target:
    """`context` is what people call the pod's cluster."""
    if not is_in_pod():
        raise UsageError("in_cluster is set, but this is not a pod: KUBERNETES_SERVICE_HOST is not set")
    host, port = os.environ["KUBERNETES_SERVICE_HOST"], os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    server = f"https://{f'[{host}]' if ':' in host else host}:{port}"
    cluster = {"server": server, "certificate-authority": str(SERVICE_ACCOUNT / "ca.crt")}
    return Target(cluster, {"tokenFile": str(SERVICE_ACCOUNT / "token")}, in_cluster=True, origin=Origin(context))


def _from_files(files: list[Path], context: str | None) -> Target:
    """Whichever file first sets a name, or the current context, wins."""
    entries: dict[str, dict[str, Entry]] = {"context": {}, "cluster": {}, "user": {}}
    homes: dict[tuple[str, str], Path] = {}
    for path in files:
        try:
            config: Entry = next(iter(load_documents(path.read_bytes())), {})
            context = context or config.get("current-context")
            for section, by_name in entries.items():
                for item in config.get(f"{section}s") or []:
                    by_name.setdefault(str(item["name"]), _anchored(item[section] or {}, path.absolute().parent))
                    homes.setdefault((section, str(item["name"])), path.absolute())
        except OSError as error:
            raise UsageError(f"cannot read the kubeconfig {path}: {error.strerror}") from None
        except YamlError as error:
            raise UsageError(f"cannot read the kubeconfig {path}: {error}") from None
        except (AttributeError, KeyError, TypeError):
            raise UsageError(f"{path} is not laid out as a kubeconfig") from None

    def entry(section: str, name: object) -> Entry:
        if name and str(name) in entries[section]:
            return entries[section][str(name)]
        problem = f"has no {section} {name!r}" if name else f"chooses no {section}"
        known = ", ".join(sorted(entries[section])[:20]) or "none"
        raise UsageError(f"the kubeconfig {os.pathsep.join(map(str, files))} {problem}; its {section}s are: {known}")

    chosen = entry("context", context)
    user = entry("user", chosen["user"]) if chosen.get("user") else {}
    cluster = entry("cluster", chosen.get("cluster"))
    # `--kubeconfig` takes one file. A context that is spread over several can only be named.
    home, *others = {homes[part, str(name)] for part in entries if (name := (chosen | {"context": context}).get(part))}
    is_named = not others and home != Path(_DEFAULT_FILE).expanduser()
    return Target(cluster, user, origin=Origin(str(context), str(home) if is_named else None))


def _anchored(entry: Entry, folder: Path) -> Entry:
    entry = entry | {name: str(folder / entry[name]) for name in _PATH_FIELDS if entry.get(name)}
    if os.sep in (entry.get("exec") or {}).get("command", ""):
        entry["exec"] = entry["exec"] | {"command": str(folder / entry["exec"]["command"])}
    return entry
