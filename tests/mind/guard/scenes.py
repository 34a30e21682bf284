"""Small levels for a guard, and the means to follow what it does in them."""

import itertools

import keeneye as ke

EYE = ke.Eye(size=(64, 48))


def wall(world, west, south, east, north, height=3.0):
    middle = ((west + east) / 2, (south + north) / 2, height / 2)
    return world.add(ke.Mesh.box((east - west, north - south, height)), position=middle)


def room(west, south, east, north, **light):
    world = ke.World(**light)
    world.add(ke.Mesh.box((80, 80, 0.2)), position=(0, 0, -0.1))
    wall(world, west - 0.3, south - 0.3, west, north + 0.3)
    wall(world, east, south - 0.3, east + 0.3, north + 0.3)
    wall(world, west, south - 0.3, east, south)
    wall(world, west, north, east, north + 0.3)
    return world


def junction():
    """A passage along +X from the origin, which meets one along Y between x = 8 and x = 10."""
    world = room(-2, -12, 10, 12)
    wall(world, -2, 1, 8, 12)
    wall(world, -2, -12, 8, -1)
    return world


class GuardRun:
    """A simulation that keeps all that its first guard did."""

    def __init__(self, world, guard=None, position=(0, 0, 0), **options):
        self.world, self.sim = world, ke.Simulation(world, rate=10)
        self.character = self.post(guard or ke.Guard(), position, **options)
        self.log = []

    def post(self, guard, position, **options):
        return self.sim.add(guard, position, **{"kind": "guard", "eye": EYE} | options)

    def thief(self, position, velocity=(0, 0, 0)):
        return self.world.add(ke.figure(), kind="player", position=position, velocity=velocity)

    def run(self, seconds, until=None):
        for _ in range(round(10 * seconds)):
            self.sim.step()
            self.log.append((self.guard.state, self.character.body.position, self.character.intent))
            if self.guard.state == until:
                return self
        assert until is None, f"the guard was never {until}, only {self.states}"
        return self

    @property
    def guard(self):
        return self.character.mind

    @property
    def states(self):
        return [state for state, _ in itertools.groupby(entry[0] for entry in self.log)]

    @property
    def places(self):
        return [entry[1] for entry in self.log]


def lost_at_junction(side=1, **options):
    """The guard has just lost a thief who crossed the passage, toward `side` times +Y."""
    run = GuardRun(junction(), ke.Guard(**options))
    thief = run.thief((9, -0.8 * side, 0))
    run.run(3, until="chasing")
    thief.velocity = (0, 3 * side, 0)
    return run.run(3, until="searching"), thief


def mapped(world, *places):
    map = ke.Map()
    for place in places:
        map.observe(
            ke.see(world, ke.Eye(place, fov=360, size=(720, 360), projection="panorama"))[0]
        )
    return map
