"""What the daemon remembers for the engine of each workload's troubles."""

from tests.support.daemon_rig import deployment, finding


def test_the_engine_is_told_of_every_occurrence_of_a_subjects_findings(rig):
    release = finding("workload.bad_release")
    others = finding(subject=deployment("cart-db")), finding(subject=deployment(namespace="bank"))
    start = rig.now
    for found in ([release, *others], [], [release], [finding("container.crash")]):
        rig.scan(*found)
        rig.wait(minutes=1)

    told = []
    rig.runner._diagnose = lambda *given: told.extend(given[-1].spells_of(deployment()))
    rig.runner.execute(rig.queue())
    assert [(each.cause, *(at and (at - start).seconds // 60 for at in (each.began, each.ended))) for each in told] == [
        ("workload.bad_release", 0, 1),
        ("workload.bad_release", 2, 3),
        ("container.crash", 3, None),
    ]
