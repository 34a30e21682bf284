"""A mind of your own: a dog who runs to where he last saw the ball."""

import keeneye as ke


class Dog:
    def __init__(self, speed=3.0):
        self.speed, self.ball, self.state = speed, None, "waiting"

    def think(self, moment):
        for sighting in moment.percept.sightings:
            if sighting.kind == "ball":
                self.ball, self.state = sighting.point, "fetching"
        if self.ball is None:
            return ke.Intent()
        return ke.Intent(path=[self.ball], speed=self.speed, look_at=self.ball)


if __name__ == "__main__":
    world = ke.World()
    world.add(ke.Mesh.box((40, 40, 0.2)), position=(0, 0, -0.1))
    world.add(ke.Mesh.sphere(0.2), kind="ball", position=(8, 3, 0.2), solid=False)
    simulation = ke.Simulation(world)
    dog = simulation.add(Dog(), (0, 0, 0))
    simulation.run(5)
    print(f"{dog.mind.state}: he ran {dog.body.travelled:.1f} m")
