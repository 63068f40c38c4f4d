"""The pages, rendered on the server. `templates/` has their markup, and `static/` the one style sheet and script."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from diagnoser.daemon.service import Daemon
from diagnoser.web.pages import changes, clusters, feedback, findings, incidents, responding, runs, sign_in
from diagnoser.web.pages.rendering import STATIC, templates
from diagnoser.web.pages.routing import no_such_page
from diagnoser.web.pages.sessions import Sessions

ROUTERS = [each.router for each in (incidents, findings, responding, feedback, clusters, changes, runs, sign_in)]


def install(app: FastAPI, daemon: Daemon) -> None:
    app.state.daemon = daemon
    app.state.sessions = sessions = Sessions(daemon, app.state.auth)
    app.state.auth.sessions.append(sessions.visitor)
    templates()
    for router in ROUTERS:
        app.include_router(router, include_in_schema=False)
    for status in (404, 405):
        app.add_exception_handler(status, no_such_page)
    app.mount("/static", StaticFiles(directory=STATIC))
