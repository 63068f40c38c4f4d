"""Random faults, partial healing, flapping, blindness and restarts, through the daemon's own schedule and rechecks.

The engine is a model: it reports what a run of that scope would see of the world. The world knows the truth, and checks
each notice against it as it goes out.
"""

import os
import random
from dataclasses import dataclass, field
from datetime import timedelta

import pytest

from diagnoser.domain import BlindSpot, Ref
from diagnoser.errors import ClusterError
from tests.support.daemon import alert
from tests.support.daemon_rig import TEAM, deployment, finding, proven_by

TICK_SECONDS = 20
TICKS = 70
SEEDS = int(os.environ.get("DIAGNOSER_TEST_SEEDS", 6))
LONGEST_LULL_TICKS = 2
"""Less than `resolve_after`. A first quiet spell longer than that cannot be told from an end."""


@dataclass
class Outage:
    """One of the things that can break in the world, again and again."""

    name: str
    members: list[Ref]
    is_mass: bool
    """Its members fail alike, and the first stands for all. Otherwise the first is the cause, which shows in logs."""
    broken: list[Ref] = field(default_factory=list)
    lull: int = 0
    seen: bool = False
    traced: bool = False
    alerted: Ref | None = None
    told: dict = field(default_factory=dict)
    """The id of the incident that is open, by channel."""
    silenced_until: object = None
    silenced_id: str | None = None

    def shows(self, looked_at, blind):
        broken = [] if self.lull else [ref for ref in self.broken if looked_at is None or ref in looked_at]
        self.seen |= bool(broken)
        if not broken:
            return []
        if self.is_mass:
            return [finding("node.not_ready", broken[0], broken[1:])]
        victims = [ref for ref in broken if ref != self.members[0]]
        if blind:
            # Nothing could tell that two victims are of one outage, if its cause was never seen.
            return [finding("probe.failing", ref, confidence="medium") for ref in victims[-2 if self.traced else -1 :]]
        self.traced |= len(victims) == 2
        return [finding("config.invalid", self.members[0], victims)]


class World:
    def __init__(self, make_rig, seed):
        self.chance = random.Random(seed)
        self.make_rig = lambda: make_rig(notices=TEAM | {"pager": {"url": "pagerduty://a@b"}}, notify_after="30s")
        self.rig = self.make_rig()
        self.rig.scan()
        nodes = [Ref(kind="Node", name=f"node-{number:02}") for number in range(self.chance.choice([3, 14, 60]))]
        chain = [deployment(name) for name in ("redis", "cart", "web")]
        self.outages = [Outage("node", nodes, True), Outage("shop", chain, False)]
        self.blind = self.down = False

    def step(self):
        outage, rig = self.chance.choice(self.outages), self.rig
        match self.chance.choice(["break", "heal some", "heal", "heal", "lull", "lull", "sight", "act", *[""] * 8]):
            case "break":
                outage.broken, outage.lull, outage.seen, outage.traced = list(outage.members), 0, False, False
                self.look(outage.broken[:50])
            case "heal some" if outage.broken and outage.seen:
                outage.broken = outage.broken[-self.chance.randint(1, len(outage.broken)) :]
                self.look(outage.members[:3])
            case "heal":
                outage.broken = []
                self.look(outage.members[:50])
            case "lull" if outage.broken and not outage.lull:
                outage.seen = False
                self.look([])
                self.work()
                outage.lull = self.chance.randint(1, LONGEST_LULL_TICKS) if outage.seen else 0
                self.look([])
            case "sight":
                self.blind, self.down = self.chance.choice([(True, False), (False, True), *[(False, False)] * 2])
            case "act":
                self.act(outage, rig)

    def act(self, outage, rig):
        match self.chance.choice(["restart", "silence", "alert"]):
            case "restart":
                rig.daemon.stop()
                self.rig = self.make_rig()
            case "silence":
                for incident in rig.store.incidents.page(name=outage.members[-1].name).items:
                    silenced = rig.store.incidents.silence(incident.id, "on-call", timedelta(minutes=6))
                    outage.silenced_id, outage.silenced_until = incident.id, silenced.silenced.until
            case "alert" if outage.broken and not outage.is_mass and not outage.alerted:
                outage.alerted = outage.broken[-1]
                rig.receive(alert(namespace="shop", deployment=outage.alerted.name, starts=rig.now.isoformat()))

    def look(self, subjects):
        """As the watch would."""
        self.rig.queue(trigger="watch", subjects=subjects)

    def engine(self, run):
        if self.down:
            raise ClusterError("connection refused")
        for each in run.alerts:
            each.subject = each.candidates[0]
        named = {*run.subjects, *(each.subject for each in run.alerts)}
        chain = self.outages[1].members
        named |= set(chain) if named & set(chain) else set()  # dependencies and callers are read too
        run.examined = [] if run.is_scan else list(named)
        run.findings = [f for each in self.outages for f in each.shows(None if run.is_scan else named, self.blind)]
        run.blind_spots = [BlindSpot(what="logs", why="timeout", namespace="shop")] if self.blind else []
        for found in run.findings:
            if found.cause == "config.invalid":
                run.evidence = proven_by("logs", found)["evidence"]

    def work(self):
        while waiting := self.rig.waiting_rows():
            self.rig.execute_with(waiting[0].id, self.engine)

    def tick(self):
        rig = self.rig
        for outage in self.outages:
            if outage.alerted and not outage.broken:
                rig.receive(alert(status="resolved", namespace="shop", deployment=outage.alerted.name))
                outage.alerted = None
        rig.cluster.schedules.catch_up()
        rig.cluster.rechecks.queue_due()
        self.work()
        before = len(rig.sent)
        rig.titles(seconds=0)
        for channel, message, _ in rig.sent[before:]:
            for incident in message.fields["incidents"]:
                self.check(channel, incident)
        for outage in self.outages:
            outage.lull = max(outage.lull - 1, 0)
            assert len(rig.store.incidents.page(name=outage.members[-1].name).items) <= 1, "it has two incidents"
        rig.wait(seconds=TICK_SECONDS)

    def check(self, channel, incident):
        subject = Ref(**incident["diagnosis"]["subject"])
        if subject.kind == "Cluster":
            return
        [outage] = [each for each in self.outages if subject in each.members]
        if incident["event"] == "resolved":
            assert not outage.broken, "its end was announced while a member is broken"
            assert outage.told.pop(channel) == incident["id"]
            return
        if incident["id"] == outage.silenced_id:
            assert self.rig.now > outage.silenced_until, "its silence was bypassed"
        earlier = outage.told.get(channel)
        if incident["event"] == "opened":
            # A chat is not told of an end under a silence.
            assert earlier is None or (channel == "team" and self.has_ended(earlier)), "it opened twice"
            outage.told[channel] = incident["id"]
        else:
            assert earlier == incident["id"]

    def has_ended(self, incident_id):
        return self.rig.store.incidents.get(incident_id).state == "resolved"

    def check_ends(self, was_open):
        """Also those that nobody is told of."""
        for outage in self.outages:
            is_open = bool(self.rig.store.incidents.page(name=outage.members[-1].name).items)
            assert is_open or not (was_open.get(outage.name) and outage.broken), "it ended while a member is broken"
            was_open[outage.name] = is_open


@pytest.mark.parametrize("seed", range(SEEDS))
def test_one_incident_for_one_outage_and_no_end_while_it_hurts(make_rig, seed):
    world, was_open = World(make_rig, seed), {}
    for _ in range(TICKS):
        world.step()
        world.tick()
        world.check_ends(was_open)

    # Whatever happened, what is broken is told of, and what is mended ends.
    world.blind = world.down = False
    for broken in (True, False):
        for outage in world.outages:
            outage.broken, outage.lull = list(outage.members) * broken, 0
        for _ in range(5 if broken else 14):
            world.tick()
            world.check_ends(was_open)
            world.rig.wait(minutes=5)
        assert ["pager" in outage.told for outage in world.outages] == [broken] * 2
    assert world.rig.store.incidents.page().items == []
