"""A small Kubernetes API on loopback: paged lists, watches, logs and discovery, with faults on demand.

with ApiServer([pod("web")]) as api:            # or ApiServer.from_snapshot(path)
    settings = Settings(kubeconfig=api.kubeconfig(tmp_path))
    api.put(obj); api.delete(obj)               # watches see both
    api.logs["shop/web/app.log"] = "text"
    api.forbidden.add("nodes")                  # or "shop/pods", "pods/log"
    api.fail("/pods", 429, headers={"Retry-After": "1"})    # the next request whose path ends so
    api.stop(); api.start()                     # an outage; the port stays
    api.requests                                # [Request(method, path, query, headers)]
"""

import json
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from diagnoser.cluster.custom_kinds import POD_METRICS
from diagnoser.cluster.kinds import BUILT_IN
from diagnoser.cluster.snapshot.contents import read_contents


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict


def pod(name, namespace="shop", **container):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name, "namespace": namespace, "uid": f"uid-{name}"},
        "spec": {"containers": [{"name": "app", "image": "app:1", **container}]},
    }


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)
    return result


class ApiServer:
    def __init__(self, objects=(), custom_kinds=()):
        self.kinds = [*BUILT_IN, *custom_kinds]
        self.logs = {}
        self.forbidden = set()
        self.own_namespaces = set()
        self.requests = []
        self.token = "token-1"
        self.page_size = 500
        self.has_aggregated_discovery = True
        self.before_reply = lambda request: None
        self.port = 0
        self.tls = None  # an ssl.SSLContext, set before the start
        self._objects = {}
        self._history = []
        self._oldest = self._epoch = 0
        self._faults = []
        self._sockets = set()
        self._changed = threading.Condition()
        self._server = None
        for obj in objects:
            self.put(obj)

    @classmethod
    def from_snapshot(cls, path):
        contents = read_contents(Path(path))
        server = cls(json.loads(json.dumps(obj.data)) for obj in contents.all_objects())
        server.logs = {name: read() for name, read in contents.logs.items()}
        return server

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def url(self):
        return f"{'https' if self.tls else 'http'}://127.0.0.1:{self.port}"

    def kubeconfig(self, folder, user=None, name="kubeconfig", cluster=None):
        config = {
            "current-context": "fake",
            "contexts": [{"name": "fake", "context": {"cluster": "fake", "user": "fake"}}],
            "clusters": [{"name": "fake", "cluster": {"server": self.url, **(cluster or {})}}],
            "users": [{"name": "fake", "user": {"token": self.token} if user is None else user}],
        }
        (folder / name).write_text(json.dumps(config))
        return str(folder / name)

    def start(self):
        self._server = _Server(("127.0.0.1", self.port), type("Handler", (_Handler,), {"api": self}))
        self.port = self._server.server_port
        if self.tls:
            self._server.socket = self.tls.wrap_socket(
                self._server.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        if server := self._server:
            self._server = None
            server.shutdown()
            server.server_close()
            for connection in list(self._sockets):
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
            self.end_watches()

    def put(self, obj):
        self._change("MODIFIED" if _key(obj) in self._objects else "ADDED", obj)

    def delete(self, obj):
        self._change("DELETED", obj)

    def bookmark(self, kind):
        """Tells the watches of a core kind the newest version, and returns it."""
        self._change("BOOKMARK", {"apiVersion": "v1", "kind": kind, "metadata": {"name": ""}})
        return str(len(self._history))

    def compact(self):
        """Forgets the history, so that a watch from an earlier version gets a 410."""
        self._oldest = len(self._history)

    def end_watches(self):
        with self._changed:
            self._epoch += 1
            self._changed.notify_all()

    def fail(self, suffix, status, body=b"refused", headers=None, times=1, when=lambda request: True):
        self._faults += [(suffix, when, status, body, headers or {})] * times

    def requests_to(self, suffix):
        return [request for request in self.requests if request.path.endswith(suffix)]

    def _change(self, change, obj):
        with self._changed:
            obj = obj | {"metadata": obj["metadata"] | {"resourceVersion": str(len(self._history) + 1)}}
            if change == "DELETED":
                del self._objects[_key(obj)]
            elif change != "BOOKMARK":
                self._objects[_key(obj)] = obj
            self._history.append((change, obj))
            self._changed.notify_all()


def _key(obj):
    metadata = obj["metadata"]
    return obj["apiVersion"].rpartition("/")[0], obj["kind"], metadata.get("namespace", ""), metadata["name"]


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    api: ApiServer

    def log_message(self, *_):
        pass

    def handle(self):
        self.api._sockets.add(self.connection)
        with suppress(OSError):
            super().handle()
        self.api._sockets.discard(self.connection)

    def do_GET(self):
        api, url = self.api, urlsplit(self.path)
        request = Request(self.command, url.path, dict(parse_qsl(url.query)), dict(self.headers))
        api.requests.append(request)
        api.before_reply(request)
        if fault := next((f for f in api._faults if url.path.endswith(f[0]) and f[1](request)), None):
            api._faults.remove(fault)
            self._reply(*fault[2:])
        elif self.headers.get("Authorization") != f"Bearer {api.token}":
            self._status(401, "Unauthorized")
        elif url.path in ("/version", "/readyz"):
            self._reply(200, {"gitVersion": "v1.34.0"} if url.path == "/version" else b"ok")
        else:
            self._route(url.path.strip("/").split("/"), request.query)

    def _route(self, parts, query):
        if parts[0] == "apis" and len(parts) <= 3:
            return self._discovery(parts[1:])
        group, rest = ("", parts[2:]) if parts[0] == "api" else (parts[1], parts[3:])
        namespace, rest = (rest[1], rest[2:]) if len(rest) > 2 else ("", rest)
        if rest[0] == "namespaces" and len(rest) == 2:
            return self._namespace(rest[1])
        resource = "pods/log" if len(rest) == 3 else "/".join(rest)
        kind = next((k for k in self.api.kinds if (k.group, k.plural) == (group, resource)), None)
        if {resource, f"{namespace}/{resource}"} & self.api.forbidden and (kind or group != POD_METRICS.group):
            return self._status(403, f"{resource} is forbidden")
        if resource == "pods/log":
            return self._log(namespace, rest[1], query)
        if not kind:
            return self._status(404, "the server could not find the requested resource")

        def wanted(obj):
            return _key(obj)[:2] == (kind.group, kind.name) and namespace in ("", _key(obj)[2])

        return self._watch(wanted, query) if query.get("watch") else self._list(kind, wanted, query)

    def _namespace(self, name):
        """Forbidden with the list, unless a Role grants it: `api.own_namespaces.add(name)`."""
        if "namespaces" in self.api.forbidden and name not in self.api.own_namespaces:
            return self._status(403, f'namespaces "{name}" is forbidden')
        found = self.api._objects.get(("", "Namespace", "", name))
        return self._reply(200, found) if found else self._status(404, f'namespaces "{name}" not found')

    def _list(self, kind, wanted, query):
        with self.api._changed:
            objects = [obj for _, obj in sorted(self.api._objects.items()) if wanted(obj)]
            metadata = {"resourceVersion": str(len(self.api._history))}
        start = int(query.get("continue", 0))
        end = start + min(int(query.get("limit", len(objects))), self.api.page_size)
        if end < len(objects):
            metadata["continue"] = str(end)
        items = [{k: v for k, v in obj.items() if k not in ("kind", "apiVersion")} for obj in objects[start:end]]
        self._reply(200, {"kind": f"{kind.name}List", "metadata": metadata, "items": items})

    def _watch(self, wanted, query):
        api, seen, epoch = self.api, int(query["resourceVersion"]), self.api._epoch
        ended = expired = seen < api._oldest
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if expired:
            self._event("ERROR", {"kind": "Status", "code": 410, "reason": "Expired"})
        while not ended:
            with api._changed:
                if seen == len(api._history) and epoch == api._epoch:
                    api._changed.wait()
                changes, seen, ended = api._history[seen:], len(api._history), epoch != api._epoch
            for change, obj in changes:
                if wanted(obj):
                    self._event(change, obj)
        self.wfile.write(b"0\r\n\r\n")

    def _event(self, change, obj):
        line = json.dumps({"type": change, "object": obj}).encode() + b"\n"
        self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))

    def _log(self, namespace, name, query):
        container, previous = query["container"], ".previous" if query.get("previous") else ""
        text = self.api.logs.get(f"{namespace}/{name}/{container}{previous}.log")
        if text is not None:
            lines = text.encode().splitlines(keepends=True)[-int(query["tailLines"]) :]
            self._reply(200, b"".join(lines)[: int(query["limitBytes"])])
        elif ("", "Pod", namespace, name) not in self.api._objects:
            self._status(404, f'pods "{name}" not found')
        elif previous:
            self._status(400, f'previous terminated container "{container}" in pod "{name}" not found')
        else:
            self._status(400, f'container "{container}" in pod "{name}" is waiting to start: ContainerCreating')

    def _discovery(self, parts):
        groups = {}
        for kind in self.api.kinds:
            groups.setdefault((kind.group, kind.version), []).append(kind)
        verbs = ["get", "list", "watch"]
        if parts:
            kinds = groups.get(tuple(parts), [])
            found = [{"name": k.plural, "kind": k.name, "namespaced": k.namespaced, "verbs": verbs} for k in kinds]
            return self._reply(200, {"resources": found})
        if not self.api.has_aggregated_discovery:
            return self._reply(200, {"groups": [{"name": g, "preferredVersion": {"version": v}} for g, v in groups]})

        def resource(kind):
            scope = "Namespaced" if kind.namespaced else "Cluster"
            return {"resource": kind.plural, "responseKind": {"kind": kind.name}, "scope": scope, "verbs": verbs}

        items = [
            {"metadata": {"name": group}, "versions": [{"version": version, "resources": list(map(resource, kinds))}]}
            for (group, version), kinds in groups.items()
        ]
        return self._reply(200, {"items": items})

    def _status(self, code, message):
        self._reply(code, {"kind": "Status", "code": code, "message": message})

    def _reply(self, status, body, headers=None):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)
