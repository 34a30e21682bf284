"""What `Panda3DMirror.update` costs: python -m benchmarks mirroring"""

import statistics
import time

from direct.actor.Actor import Actor
from panda3d import core
from rich.table import Table

import keeneye as ke


def milliseconds(step, rounds=60):
    """The median processor time of `step(round)`."""
    times = []
    for index in range(rounds):
        start = time.process_time()
        step(index)
        times.append(time.process_time() - start)
    return 1000 * statistics.median(times)


def boxes(count, group):
    """`count` boxes, `group` to a parent."""
    root = core.NodePath("render")
    box = core.NodePath(core.Loader.get_global_ptr().load_sync("models/box")).find("**/+GeomNode")
    nodes = []
    for index in range(count):
        if index % group == 0:
            parent = root.attach_new_node("group")
        nodes.append(box.copy_to(parent))
        nodes[-1].set_pos(index % 100 * 2, index // 100 * 2, 0)
    return root, nodes


def time_boxes(count, group):
    root, nodes = boxes(count, group)
    start = time.process_time()
    mirror = ke.Panda3DMirror(root)
    cells = [f"{count:,}, {group:,} to a parent", f"{time.process_time() - start:.2f} s"]
    for moving in (0, 5, 50):

        def step(index, moving=moving):
            for node in nodes[:: count // moving] if moving else ():
                node.set_z(index / 100)
            mirror.update(1 / 60)

        cells.append(f"{milliseconds(step):.2f} ms")

    def bound(index):
        nodes[0].set_z(index / 100)
        root.get_bounds()

    return *cells, f"{milliseconds(bound):.2f} ms"


def time_actor():
    root = core.NodePath("render")
    actor = Actor("models/panda-model", {"walk": "models/panda-walk4"})
    actor.reparent_to(root)
    actor.set_scale(0.002)
    mirror = ke.Panda3DMirror(root)
    for name, pace in [("walking", 1), ("still", 0)]:

        def step(index, pace=pace):
            actor.pose("walk", index * pace)
            mirror.update(1 / 24)

        triangles = len(mirror.world.triangles())
        yield f"An Actor of {triangles:,} triangles, {name}: {milliseconds(step):.2f} ms"


def mirroring():
    columns = "boxes", "making it", "none moving", "5 moving", "50 moving", "Panda3D's own bounds"
    table = Table(*columns, title="Panda3DMirror.update", caption=". ".join(time_actor()))
    for sizes in [(100, 100), (10_000, 100), (10_000, 10_000)]:
        table.add_row(*time_boxes(*sizes))
    return table
