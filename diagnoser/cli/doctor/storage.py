"""Whether the daemon could start on its database, and what that has to tell."""

from collections.abc import Container, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from diagnoser.cli.doctor.result import Result
from diagnoser.cluster.connect import connect
from diagnoser.daemon import identity
from diagnoser.errors import DiagnoserError
from diagnoser.settings import Settings
from diagnoser.store.database import Database, database_url
from diagnoser.store.fitness import Unfit, check_fitness
from diagnoser.store.values import Values

_PARALLEL_CLUSTERS = 32
_SCHEMAS = {
    "none": "holds no store yet, and `serve` can make one",
    "older": "has an older schema, which `serve` will upgrade",
    "current": "has this version's schema",
}


def check_storage(settings: Settings, clusters: Mapping[str, Settings]) -> Iterator[Result]:
    try:
        fitness = check_fitness(url := database_url(settings))
        yield Result("database", "connection", "ok", f"{fitness.name} {_SCHEMAS[fitness.schema]}")
        if fitness.schema == "current":
            with closing(Database(url, as_it_is=True)) as database:
                yield from _turned_away(database)
                yield from _mistaken(database, clusters, in_fleet=settings.clusters)
    except Unfit as error:
        yield Result("database", "schema", "failed", str(error), error.fix)
    except DiagnoserError as error:
        fix = "Check database_url, and that the server or the folder lets this user in. Only `serve` needs it."
        yield Result("database", "connection", "failed", str(error), fix)


def _turned_away(database: Database) -> Iterator[Result]:
    for refusal in Values(database).turned_away():
        detail = f"{refusal.count} turned away, such as {refusal.example}: {refusal.reason}"
        fix = "If they are this daemon's to answer, correct the cluster's name, alert_cluster_label or namespaces."
        yield Result("database", "alerts", "warning", detail, fix)


def _mistaken(database: Database, clusters: Mapping[str, Settings], in_fleet: Container[str]) -> Iterator[Result]:
    """The clusters whose name the database knows for another."""
    known = identity.known_clusters(database)

    def compared(name: str) -> Result | None:
        with suppress(DiagnoserError):  # one that cannot be read has a result of its own
            try:
                identity.compare(database, known[name], connect(clusters[name]), clusters[name])
            except identity.AnotherCluster as error:
                fix = "First see that the kubeconfig and context are the ones you mean. Only `serve` minds."
                return Result("database", "identity", "failed", str(error), fix, name if name in in_fleet else None)
        return None

    with ThreadPoolExecutor(_PARALLEL_CLUSTERS, thread_name_prefix="identity") as pool:
        yield from filter(None, pool.map(compared, [name for name in clusters if name in known]))
