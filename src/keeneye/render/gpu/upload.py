"""Sends frames to the heap. Meshes, textures, poses and baked light never change, so each is sent
once, and a new frame sends only its instances and whichever of those are new."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from keeneye.core.arrays import Floats, Records
from keeneye.jit.simd import LANES
from keeneye.render.gpu import records
from keeneye.render.gpu.heap import Heap, HeapBlock
from keeneye.render.gpu.records import Layout, converted, fill
from keeneye.render.gpu.shaders import BAKES_AND_SETS, LAMPS, LIGHTMAPS
from keeneye.spatial.blas import Blas
from keeneye.spatial.display import _FUNCTION, _INSET, _OUTSET
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_sets import PinnedSets
from keeneye.spatial.light_tables import SHADOW_LENGTH, LightTables
from keeneye.spatial.mipmap import pinned_mipmaps
from keeneye.spatial.probe_volume import LitVolume

_FEW_NODES = 8  # A hierarchy has no more levels than nodes, so these need no counting.


class SentFrame(NamedTuple):
    """The addresses of a frame's `TLAS` and of its first `INSTANCE`."""

    tlas: int
    instances: int
    block: HeapBlock


def sent_frames(heap: Heap, frames: Sequence[Frame], lit: bool) -> list[SentFrame]:
    """Sends those that are not there, all in one block. Only if `lit` can they be shaded."""
    role = "lit" * lit
    if new := list({id(each): each for each in frames if not heap.found(each, role)}.values()):
        for frame, sent in zip(new, _send_frames(heap, new, lit), strict=True):
            heap.keep(frame, sent, role)
    return [heap.found(each, role) for each in frames]


def lights_of(frames: Sequence[Frame]) -> int:
    """What a shader must be able to light, for these frames."""
    environments = [each.environment for each in frames]
    if any(each.probes or each.light_sets for each in environments):
        return BAKES_AND_SETS
    return LAMPS if any(len(each.lights) for each in environments) else LIGHTMAPS


def instances_of(heap: Heap, frames: Sequence[Frame], lit: bool) -> tuple[Records, list[HeapBlock]]:
    """An `INSTANCE` for each row of each frame, and the blocks that those point to."""
    tlases = [each.built_tlas.tlas.arrays for each in frames]
    tables = [each.light_tables() for each in frames] if lit else []  # This decodes the textures.
    source, counts = _joined([each.instances for each in tlases]), [len(e.ids) for e in frames]
    instances, starts = converted(source, records.INSTANCE), np.cumsum([0, *counts])
    homes = np.repeat(np.arange(len(frames)), counts)
    instances["row"] = rows = np.arange(len(source)) - starts[homes]
    _, firsts, kinds = np.unique(source["geometry"], return_index=True, return_inverse=True)
    shapes = [
        _geometry_block(heap, frames[home].shapes[row], lit)
        for home, row in zip(homes[firsts].tolist(), rows[firsts].tolist(), strict=True)
    ]
    instances["geometry"] = np.array([each.address for each in shapes], np.uint32)[kinds]
    for start, tlas in zip(starts.tolist(), tlases, strict=False):
        if len(tlas.absent):
            instances["layers"][start + np.flatnonzero(tlas.absent)] = 0
    if lit:
        appearances = _joined([each.appearances for each in tables])
        for name in appearances.dtype.names or ():
            instances[name] = appearances[name]
        instances["color"][source["color"][:, 0] < 0] = -1
        instances["shadow_low"] = 1
        for start, table in zip(starts.tolist(), tables, strict=False):
            if len(table.casters):
                own, bounds = start + table.casters, table.shadow_bounds[:, : len(table.casters)].T
                instances["shadow_low"][own] = bounds[:, :3]
                instances["shadow_high"][own] = bounds[:, 3:]
        x, y, z = source["bounds"][:, 3:].T - source["bounds"][:, :3].T
        fill(instances, "shadow_length", SHADOW_LENGTH * np.maximum(np.maximum(x, y), z))
    return instances, shapes


def _joined(tables: Sequence[Records]) -> Records:
    """`np.concatenate` would copy them field by field."""
    if len(tables) == 1:
        return tables[0]
    return np.frombuffer(b"".join([each.tobytes() for each in tables]), tables[0].dtype)


def _send_frames(heap: Heap, frames: Sequence[Frame], lit: bool) -> list[SentFrame]:
    """A block holds each table of all the frames, end to end."""
    instances, held = instances_of(heap, frames, lit)
    arrays, tlases = [e.built_tlas.tlas.arrays for e in frames], np.zeros(len(frames), records.TLAS)
    tlases["count"] = [len(each.ids) for each in frames]
    columns = {"instances": (instances, tlases["count"])}
    for name in ("solid", "clear"):
        trees = [getattr(each, name) for each in arrays]
        nodes, counts = columns[name] = _joined(trees), np.array([len(each) for each in trees])
        fill(tlases, f"{name}_origin", nodes["origin"][np.cumsum(counts) - counts])
        for index in np.flatnonzero(counts > _FEW_NODES).tolist():
            _note_levels(heap, trees[index])
    if lit:
        tables = [each.light_tables() for each in frames]
        tlases["caster_count"] = [len(each.casters) for each in tables]
        columns["lighting"] = _lightings(heap, frames, tables, held), np.ones(len(frames), int)
        columns["casters"] = _joined([each.casters for each in tables]), tlases["caster_count"]
    block = heap.allocate(tlases.nbytes + sum(table.nbytes for table, _ in columns.values()))
    block.held, offset = held, tlases.nbytes // 4
    for name, (table, counts) in columns.items():
        tlases[name] = block.address + offset + (np.cumsum(counts) - counts) * (table.itemsize // 4)
        offset += table.nbytes // 4
    whole = [tlases, *(table for table, _ in columns.values())]
    heap.write(block, np.concatenate([each.view(np.uint8) for each in whole]))
    addresses = range(block.address, block.address + tlases.nbytes // 4, tlases.itemsize // 4)
    pairs = zip(addresses, tlases["instances"].tolist(), strict=True)
    return [SentFrame(*each, block) for each in pairs]


def _note_levels(heap: Heap, nodes: Records) -> None:
    """Shaders need a stack that is deep enough for this hierarchy."""
    children, used, level, levels = nodes["children"], nodes["used"], np.zeros(1, np.intp), 0
    while len(level):
        below = children[level][used[level, None] >> np.arange(LANES) & 1 != 0]
        level, levels = below[below >= 0], levels + 1
    heap.levels = max(heap.levels, levels)


def _geometry_block(heap: Heap, shape: Blas, lit: bool) -> HeapBlock:
    """A posed or deformed shape shares the materials of the mesh that it was made from."""
    mesh, block = shape.base or shape, heap.found(shape, "geometry")
    if isinstance(block, HeapBlock) and (not lit or heap.found(mesh, "textured")):
        return block
    table = mesh.geometry.material_table
    materials = heap.kept(mesh, lambda: heap.put(converted(table.materials, records.MATERIAL)))

    def link_textures() -> HeapBlock:
        """Until a mesh is lit, only the textures of its cut-outs are needed."""
        linked = converted(table.materials, records.MATERIAL)
        for row in range(len(linked)) if lit else np.flatnonzero(linked["cutout"]).tolist():
            for name in records.TEXTURES:
                if texture := _mipmap_block(heap, int(table.materials[name][row])):
                    linked[name][row] = texture.address
                    materials.held.append(texture)
        heap.write(materials, linked)
        return materials

    def send_table() -> HeapBlock:
        _note_levels(heap, mesh.geometry.solid.nodes)
        _note_levels(heap, mesh.geometry.clear.nodes)
        arrays = table._asdict() | {"materials": link_textures()}
        return heap.put_record(records.MATERIAL_TABLE, **arrays)

    def send() -> HeapBlock:
        vertices, normals, velocities, solid, clear, _ = shape.geometry
        return heap.put_record(
            records.GEOMETRY,
            material_table=heap.kept(mesh, send_table, "table"),
            vertices=vertices,
            normals=normals,
            velocities=velocities,
            solid_nodes=solid.nodes,
            solid_leaves=solid.leaves,
            clear_nodes=clear.nodes,
            clear_leaves=clear.leaves,
        )

    if lit:
        heap.kept(mesh, link_textures, "textured")
    return heap.kept(shape, send, "geometry")


def _mipmap_block(heap: Heap, address: int) -> HeapBlock | None:
    """`address` is the CPU's."""
    if not address:
        return None
    pinned = pinned_mipmaps[address]

    def send() -> HeapBlock:
        header, starts, texels, _ = pinned.arrays
        sides = {name: header[name] for name in ("width", "height", "wrap_u", "wrap_v")}
        levels = {"coarsest": len(starts) - 2, "starts": starts, "texels": texels}
        return heap.put_record(records.MIPMAP, is_smooth=header["smooth"], **sides, **levels)

    return heap.kept(pinned, send)


def _table_block(heap: Heap, table: Records, layout: Layout | None = None) -> HeapBlock | None:
    if not len(table):
        return None
    return heap.kept(table, lambda: heap.put(table if layout is None else converted(table, layout)))


def _lightings(
    heap: Heap, frames: Sequence[Frame], tables: Sequence[LightTables], held: list[HeapBlock]
) -> Records:
    """A `LIGHTING` for each frame. The blocks that they point to are added to `held`."""
    backgrounds, rows = _joined([each.background for each in tables]), []
    lightings, skies = converted(backgrounds, records.LIGHTING), backgrounds["sky_texture"].tolist()
    for frame, table, sky in zip(frames, tables, skies, strict=True):
        sets, probes = frame.environment.light_sets, frame.environment.probes
        blocks = (
            _table_block(heap, table.lights, records.LIGHT),
            _table_block(heap, table.fogs, records.FOG),
            _mipmap_block(heap, sky),
            _curve_block(heap, table.display),
            heap.kept(sets, partial(_send_light_sets, heap, sets)) if sets else None,
            heap.kept(probes, partial(_send_probes, heap, probes)) if probes else None,
        )
        baked = _baked_frame(probes).environment.lights if probes else table.lights
        counts = len(table.lights), len(baked), len(table.fogs)
        rows.append([*counts, *(each.address if each else 0 for each in blocks)])
        held += filter(None, blocks)
    names = (
        "light_count baked_light_count fog_count lights fogs sky_texture curve light_sets probes"
    )
    for name, column in zip(names.split(), np.transpose(rows), strict=True):
        lightings[name] = column
    lightings["gain"] = [each.display[0] for each in tables]
    return lightings


def _curve_block(heap: Heap, display: Floats) -> HeapBlock | None:
    def send() -> HeapBlock:
        inset, outset = display[_INSET:_OUTSET], display[_OUTSET:_FUNCTION]
        matrices = {"inset": inset.reshape(3, 3), "outset": outset.reshape(3, 3)}
        return heap.put_record(records.TONE_CURVE, values=display[_FUNCTION:], **matrices)

    return heap.kept(display, send) if len(display) > 1 else None


def _send_light_sets(heap: Heap, sets: PinnedSets) -> HeapBlock:
    beams, on, ambients, finishes = sets._pinned.arrays
    return heap.put_record(
        records.LIGHT_SETS,
        beams=converted(beams, records.BEAM),
        on=on,
        ambients=ambients.astype(np.float32),
        finishes=converted(finishes, records.FINISH),
        beam_count=len(beams),
        set_count=len(ambients),
        finish_count=len(finishes),
    )


def _baked_frame(volume: LitVolume) -> Frame:
    assert isinstance(volume._geometry, Frame)
    return volume._geometry


def _send_probes(heap: Heap, volume: LitVolume) -> HeapBlock:
    """When a lamp is switched, only the light and the pieces are new."""
    (grid,), nodes, cells, light, reflections, pieces = volume.arrays
    (baked,) = sent_frames(heap, [_baked_frame(volume)], True)
    return heap.put_record(
        records.PROBE_VOLUME,
        **{name: grid[name] for name in ("origin", "size", "split", "counts")},
        tlas=baked.block,  # A frame that is sent alone is at the start of its block.
        nodes=_table_block(heap, nodes),
        cells=_table_block(heap, cells, records.CELL),
        light=_table_block(heap, light),
        reflections=_table_block(heap, reflections, records.REFLECTION),
        pieces=converted(pieces, records.PIECE),
        piece_count=len(pieces),
    )
