import threading
from contextlib import ExitStack

import pytest

from diagnoser.daemon import turnstile
from tests.support.daemon import eventually


@pytest.fixture
def crowded(rig):
    """Its scans' places are all taken, until the stack is closed."""
    with ExitStack() as stack:
        yield lambda: [stack.enter_context(rig.daemon.worker.scans.turn()) for _ in range(turnstile.PLACES)], stack


def test_a_scan_waits_for_a_place_and_a_question_does_not(rig, crowded, monkeypatch):
    monkeypatch.setattr(turnstile, "HELD_SECONDS", 600)
    fill, places = crowded
    fill()
    scan = rig.queue()
    (waiter := threading.Thread(target=rig.execute, args=[scan])).start()
    eventually(lambda: rig.store.runs.get(scan).status == "running", "its claim")
    assert rig.execute(rig.queue(question="Is cart well?")).status == "done"
    assert rig.store.runs.get(scan).status == "running"
    places.close()
    waiter.join()
    assert rig.store.runs.get(scan).status == "done"


def test_scans_that_hang_give_up_their_places(rig, crowded, monkeypatch):
    monkeypatch.setattr(turnstile, "HELD_SECONDS", 0.1)
    crowded[0]()
    assert rig.scan().status == "done"
