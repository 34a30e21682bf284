import warnings

import keeneye as ke
from keeneye.audit.patrols import record_patrols


def test_a_patrol_is_not_alarmed_when_a_sentry_in_its_view_has_been_recorded():
    world = ke.World()
    world.add(ke.Mesh.box((30, 30, 0.2)), position=(0, 0, -0.1))
    simulation = ke.Simulation(world)
    simulation.add(ke.Guard([(2, 0, 0), (0, 0, 0)]), (0, 0, 0))
    simulation.add(ke.Guard(), (7, 0.5, 0))
    with warnings.catch_warnings(action="error"):
        patrol, _ = record_patrols(simulation, 0.5, 60)
    assert max(gaze.position[0] for gaze in patrol.gazes) < 2.5
