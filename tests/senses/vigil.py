"""One watcher at the origin, facing +X, behind each of the three ways to use the senses."""

import math

import keeneye as ke
from keeneye.geometry.transform import heading

WAYS = "simulation", "perceive", "watchers"
RATE = 30
GREY, BLACK = (0.5, 0.5, 0.5), (0.1, 0.1, 0.1)
LIT, DARK = 0.5, 0.002
_EYE = (0.0, 0.0, 1.65)


def ground(ambient=LIT):
    world = ke.World(ambient=ambient, sky=(min(ambient, 0.5),) * 3)
    world.add(ke.Mesh.box((400, 400, 0.2)), position=(0, 0, -0.1), color=GREY)
    return world


def block(world, low, high, **options):
    size = [b - a for a, b in zip(low, high, strict=True)]
    middle = [(a + b) / 2 for a, b in zip(low, high, strict=True)]
    return world.add(ke.Mesh.box(size), position=middle, **{"color": GREY} | options)


def hall(ambient=DARK):
    """A roofed room from -4 to 6 and -5 to 5, and another behind its far wall."""
    world = ground(ambient)
    block(world, (-4, -5, 3), (12, 5, 3.2))
    for x in (-4.2, 6, 12):
        block(world, (x, -5, 0), (x + 0.2, 5, 3))
    for y in (-5.2, 5):
        block(world, (-4, y, 0), (12, y + 0.2, 3))
    return world


def polar(metres, degrees):
    return metres * math.cos(math.radians(degrees)), metres * math.sin(math.radians(degrees)), 0.0


def figure(world, position, kind="player", **options):
    return world.add(ke.figure(), kind=kind, position=position, **{"color": BLACK} | options)


def pacing(entity, speed, clip="run", reach=0.6):
    """Has it go to and fro across the line of sight."""
    x, y, _ = entity.position
    across = math.degrees(math.atan2(y, x)) + 90
    east, north, _ = heading(across)

    def act(time):
        share = (time * speed / reach + 1) % 4
        offset = reach * (share - 1 if share < 2 else 3 - share)
        entity.position, entity.yaw = (x + east * offset, y + north * offset, 0), across
        entity.play(clip, time)

    return act


class _Sentry:
    def __init__(self, vigil):
        self.suspicion, self._vigil = vigil.suspicion, vigil

    def think(self, moment):
        self._vigil.take(moment.percept, moment.time)
        return ke.Intent()


class Vigil:
    """It looks ten times a second. `peak` is its highest meter, and `noticed` their causes and
    tags. Unless it is one of `Watchers`, `cues` has all of its cues."""

    def __init__(self, world, way="perceive", keenness=None, suspicion=None):
        self.world, self.way, self.keenness = world, way, keenness or ke.Keenness()
        self.suspicion = suspicion or ke.Suspicion(friends=["guard"])
        self.frames, self.peak, self.noticed, self.cues = 0, 0.0, set(), []
        if way == "simulation":
            self.simulation = ke.Simulation(world, rate=RATE)
            self.body = self.simulation.add(_Sentry(self), (0, 0, 0), keenness=self.keenness).entity
        else:
            self.body = world.add(ke.figure(), kind="guard")
        if way == "watchers":
            self.watchers = ke.Watchers(world)
            self.watchers.add(1, self.eye(), keenness=self.keenness, suspicion=self.suspicion)

    def eye(self):
        x, y, z = self.body.position
        return ke.Eye((x, y, z + _EYE[2]), heading(self.body.yaw), owner=self.body, size=(80, 60))

    def take(self, percept, time):
        self.cues += percept.cues
        self.suspicion.update(percept, time)
        self._note(self.suspicion)

    def run(self, seconds, act=lambda time: None):
        """`act` is called before each frame, with the seconds since this call."""
        for frame in range(round(seconds * RATE)):
            act(frame / RATE)
            self.step()
        return self

    def step(self):
        time, self.frames = self.frames / RATE, self.frames + 1
        if self.way == "simulation":
            self.simulation.step()
        elif self.way == "watchers":
            eye = self.eye()
            pose = {"ids": [1], "positions": [eye.position], "forwards": [eye.forward]}
            if len(self.watchers.update(time, eyes=pose).meters):
                self._note(self.watchers.suspicion(1))
        else:
            self.world.update(1 / RATE)
            if self.frames % 3 == 1:
                (seen,) = ke.perceive(
                    self.world, self.eye(), self.suspicion, keenness=self.keenness
                )
                self.take(seen, time)

    def _note(self, suspicion):
        for meter in suspicion.meters:
            self.peak = max(self.peak, meter.value)
            self.noticed.add((meter.cause, meter.tag))

    @property
    def is_curious(self):
        return self.peak >= 0.25

    @property
    def is_undisturbed(self):
        return not (self.peak or self.cues)
