"""Whether the daemon could start on its database, and what that has to tell."""

from collections.abc import Iterator

from diagnoser.cli.doctor.result import Result
from diagnoser.errors import DiagnoserError
from diagnoser.settings import Settings
from diagnoser.store import alerts_turned_away
from diagnoser.store.database import database_url
from diagnoser.store.fitness import Unfit, check_fitness

_SCHEMAS = {
    "none": "holds no store yet, and `serve` can make one",
    "older": "has an older schema, which `serve` will upgrade",
    "current": "has this version's schema",
}


def check_storage(settings: Settings) -> Iterator[Result]:
    try:
        fitness = check_fitness(database_url(settings))
        yield Result("database", "connection", "ok", f"{fitness.name} {_SCHEMAS[fitness.schema]}")
        for refusal in alerts_turned_away(settings) if fitness.schema == "current" else ():
            detail = f"{refusal.count} turned away, such as {refusal.example}: {refusal.reason}"
            fix = "If they are this daemon's to answer, correct cluster_name, alert_cluster_label or namespaces."
            yield Result("database", "alerts", "warning", detail, fix)
    except Unfit as error:
        yield Result("database", "schema", "failed", str(error), error.fix)
    except DiagnoserError as error:
        fix = "Check database_url, and that the server or the folder lets this user in. Only `serve` needs it."
        yield Result("database", "connection", "failed", str(error), fix)
