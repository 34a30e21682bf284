"""The GPU back end on whichever adapter there is: its speed, and its agreement with the CPU."""

from functools import partial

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
QUEUED = 8  # batches that stay on the device, before one wait


def _speeds(world, count):
    """Views a second for each row of the table."""
    eyes, gpu = level_eyes(world, count), the_gpu()
    batch = ke.Eyes([each.position for each in eyes], [each.forward for each in eyes])
    opengl, queued = OpenGl(*labelled_triangles(world), eyes), 1 if gpu.is_software else QUEUED

    def on_device(lit):
        """The next batch is prepared while the device works."""
        for _ in range(queued):
            drawing = ke.see(world, batch, device="gpu")._readback._drawing
            with gpu.working():
                list(drawing.derived("color", range(count)) if lit else ())
            del drawing
        with gpu.working():
            gpu.wait()

    def read(device, *channels):
        views = ke.see(world, batch, device=device)
        return [getattr(views, each) for each in channels]

    contenders = {
        "ids and depth, on the device (target: 1,000,000)": partial(on_device, False),
        "lit colour, on the device (target: 300,000)": partial(on_device, True),
        "ids and depth, read": partial(read, "gpu", "ids", "depth"),
        "lit colour, read": partial(read, "gpu", "color"),
        "ids and depth, on every core": partial(read, "cpu", "ids", "depth"),
        "lit colour, on every core": partial(read, "cpu", "color"),
        f"OpenGL, read ({opengl.renderer})": opengl.see,
    }
    # One at a time, since each keeps buffers of its own sizes.
    seconds = [median_seconds({0: each}, _rounds(), 0.02)[0] for each in contenders.values()]
    seconds[:2] = [each / queued for each in seconds[:2]]
    opengl.close()
    rates = {name: f"{count / each:,.0f}" for name, each in zip(contenders, seconds, strict=True)}
    return rates | {"times OpenGL, both read (target: 20)": f"{seconds[-1] / seconds[2]:.1f}"}


def _rounds():
    return 1 if the_gpu().is_software else 3


def _uses(count):
    """A name, and a function of the device that gives work to time, for each use."""
    import gymnasium

    world = load_map(MAPS[0])
    figures, eyes = with_posed_figures(world, standing_places(world))
    usual = ke.visibility(world, eyes, figures, paired=True).pixels.argsort()[FIGURES // 2]

    def seeing(views, device):
        batch = level_eyes(world, views)
        return lambda: ke.see(world, batch, device=device).color

    def judging(pairs, device):
        batch = ke.Eyes([eyes[usual].position] * pairs, eyes[usual].forward)
        return lambda: ke.visibility(world, batch, figures[usual], device=device).stimulus

    def stepping(copies, channels, device):
        options = {"channels": channels, "device": device}
        envs = gymnasium.make_vec("keeneye.rl:keeneye/Gather-v0", copies, **options)
        envs.reset(seed=0)
        return lambda: envs.step(np.ones(copies, int))

    sizes = sorted({1, count // 256 or 1, count // 16 or 1})
    for size in sizes:
        yield f"`color` of {size:,} views", partial(seeing, size)
    for size in (*sizes, count):
        yield f"`visibility` of a figure to {size:,} eyes", partial(judging, size)
    for channels in (("color",), ("ids", "depth")):
        name = f"a step of {sizes[-1]:,} environments, with {' and '.join(channels)}"
        yield name, partial(stepping, sizes[-1], channels)


def _gains(count):
    table = Table("use", "ms on every core", "ms on the GPU", "times as fast", title=MAPS[0])
    for name, prepare in _uses(count):
        cpu, gpu = median_seconds({e: prepare(e) for e in ("cpu", "gpu")}, _rounds()).values()
        table.add_row(name, f"{1e3 * cpu:,.2f}", f"{1e3 * gpu:,.2f}", f"{cpu / gpu:.2f}")
    return table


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
        *("", *MAPS),
        title=f"Views a second at 160x120, in batches of {count:,}, on {adapter.name}",
        caption="This adapter is software, so these say nothing of a GPU." * adapter.is_software,
    )
    same = Table(
        *("level", "ids equal", "depth in 0.1%", "colour in 0.03", "figures that show"),
        *("differing pixels, CPU", "GPU", "worst count", "worst stimulus"),
        title=f"Against the CPU: {FIGURES} views of posed figures at 160x120",
    )
    columns = []
    for name in MAPS:
        columns.append(_speeds(world := load_map(name), count))
        same.add_row(*_agreement_row(name, world, standing_places(world)))
    for row in columns[0]:
        speed.add_row(row, *(each[row] for each in columns))
    same.add_row(*_agreement_row("heist", *heist_and_places()))
    same.add_row("target", "99.9%", "99.9%", "98%", "", "", "", "3%")
    return Group(speed, _gains(count), same)
