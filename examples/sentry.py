"""A sentry watches a thief walk behind a wall and out again."""

import keeneye as ke

world = ke.World()
world.add(ke.Mesh.box((30, 30, 0.2)), name="ground", position=(0, 0, -0.1))
world.add(ke.Mesh.box((0.2, 2, 3)), name="wall", position=(4, 0, 1.5))
thief = world.add(ke.figure(), name="thief", kind="npc", yaw=90, velocity=(0, 1.4, 0))
sentry = ke.Eye(position=(0, 0, 1.7), forward=(1, 0, 0))

for time in range(7):
    thief.position = (6, 1.4 * (time - 3), 0)
    thief.play("walk", time)
    view = ke.see(world, sentry)[0]
    seen = next((each for each in view.sightings if each.id == thief.id), None)
    if seen is None:
        print(f"{time} s: nobody")
    else:
        print(
            f"{time} s: {seen.covered} pixels at {seen.distance:.1f} m, {seen.bearing:+.0f} degrees"
        )
