"""The GPU back end on whichever adapter there is: its speed, and its agreement with the CPU."""

import numpy as np
from rich.console import Group
from rich.table import Table

import keeneye as ke
from benchmarks.levels import (
    FIGURES,
    MAPS,
    level_eyes,
    load_map,
    standing_places,
    with_posed_figures,
)
from benchmarks.peers import OpenGl, labelled_triangles
from benchmarks.timing import median_seconds
from keeneye.render.gpu.device import the_gpu
from keeneye.samples.registry import built_in

BATCH, SOFTWARE_BATCH = 4096, 2


def _speed_row(name, world, count):
    """Views a second: left on the device, read back, in colour, and by OpenGL."""
    eyes, gpu = level_eyes(world, count), the_gpu()
    batch = ke.Eyes([each.position for each in eyes], [each.forward for each in eyes])
    opengl = OpenGl(*labelled_triangles(world), eyes)

    def draw():
        views = ke.see(world, batch, device="gpu")
        with gpu.working():
            gpu.wait()
        return views

    def read():
        views = ke.see(world, batch, device="gpu")
        return views.ids, views.depth

    contenders = {
        "drawn": draw,
        "read": read,
        "lit": lambda: ke.see(world, batch, device="gpu").color,
        "opengl": opengl.see,
    }
    seconds = median_seconds(contenders, rounds=1 if gpu.is_software else 5)
    opengl.close()
    rates = [f"{count / each:,.1f}" for each in seconds.values()]
    return name, *rates, f"{seconds['opengl'] / seconds['read']:.2f}", opengl.renderer


def agreement(world, figures, eyes):
    """The shares of pixels whose ids are equal, depth is within 0.1%, and colour within 0.03; and
    each device's count of differing pixels, and stimulus, for each eye's figure."""
    cpu, gpu = (ke.see(world, eyes, device=device) for device in ("cpu", "gpu"))
    shares = (
        (cpu.ids == gpu.ids).mean(),
        np.isclose(gpu.depth, cpu.depth, rtol=1e-3, atol=0).mean(),
        (np.abs(cpu.color - gpu.color).max(axis=-1) <= 0.03).mean(),
    )
    seen = [
        ke.visibility(world, eyes, figures, paired=True, device=each) for each in ("cpu", "gpu")
    ]
    return shares, [each.pixels for each in seen], [each.stimulus for each in seen]


def _agreement_row(name, world, places):
    shares, counts, stimuli = agreement(world, *with_posed_figures(world, places))
    errors = [np.abs(gpu - cpu) / np.maximum(cpu, 1e-9) for cpu, gpu in (counts, stimuli)]
    sums = f"{np.count_nonzero(counts[0])}", f"{counts[0].sum():,}", f"{counts[1].sum():,}"
    return name, *(f"{each:.4%}" for each in shares), *sums, *(f"{e.max():.2%}" for e in errors)


def heist_and_places():
    """The heist as it starts, and places along its guards' rounds."""
    simulation = built_in("heist")(0).simulation
    rounds = [each.mind.patrol for each in simulation.characters if isinstance(each.mind, ke.Guard)]
    stops = np.concatenate([each for each in rounds if each])
    halfway = np.concatenate([(np.add(each[1:], each[:-1])) / 2 for each in rounds if each[1:]])
    return simulation.world, np.unique(np.concatenate([stops, halfway]), axis=0)


def gpu():
    adapter = the_gpu()
    count = SOFTWARE_BATCH if adapter.is_software else BATCH
    speed = Table(
        *("map", "ids and depth", "and read back", "lit colour, read back", "OpenGL"),
        *("times OpenGL", "OpenGL's renderer"),
        title=f"Views a second at 160x120, in batches of {count:,}, on {adapter.name}",
        caption="This adapter is software, so these say nothing of a GPU." * adapter.is_software,
    )
    same = Table(
        *("level", "ids equal", "depth in 0.1%", "colour in 0.03", "figures that show"),
        *("differing pixels, CPU", "GPU", "worst count", "worst stimulus"),
        title=f"Against the CPU: {FIGURES} views of posed figures at 160x120",
    )
    for name in MAPS:
        world = load_map(name)
        speed.add_row(*_speed_row(name, world, count))
        same.add_row(*_agreement_row(name, world, standing_places(world)))
    same.add_row(*_agreement_row("heist", *heist_and_places()))
    speed.add_row("target", "1,000,000", "", "300,000", "", "20")
    same.add_row("target", "99.9%", "99.9%", "98%", "", "", "", "3%")
    return Group(speed, same)
