"""Sends frames to the heap. Meshes, textures, poses and baked light never change, so each is sent
once, and a new frame sends only its instances and whichever of those are new."""

import numpy as np

from keeneye.core.arrays import Records
from keeneye.render.gpu import records
from keeneye.render.gpu.heap import Heap, HeapBlock
from keeneye.render.gpu.records import Layout, converted, fill
from keeneye.spatial.blas import Blas
from keeneye.spatial.display import _FUNCTION, _INSET, _OUTSET
from keeneye.spatial.frame import Frame
from keeneye.spatial.light_sets import PinnedSets
from keeneye.spatial.light_tables import SHADOW_LENGTH
from keeneye.spatial.mipmap import pinned_mipmaps
from keeneye.spatial.probe_volume import LitVolume


def frame_block(heap: Heap, frame: Frame, lit: bool) -> HeapBlock:
    """Its `TLAS`. Only if `lit` can it be shaded."""
    return heap.kept(frame, lambda: _send_frame(heap, frame, lit), "lit" * lit)


def instances_of(heap: Heap, frame: Frame, lit: bool) -> tuple[Records, list[HeapBlock]]:
    """An `INSTANCE` for each row, and the blocks that those point to."""
    source, _, _, absent = frame.built_tlas.tlas.arrays
    tables = frame.light_tables() if lit else None  # This decodes the textures.
    instances = converted(source, records.INSTANCE)
    _, firsts, kinds = np.unique(source["geometry"], return_index=True, return_inverse=True)
    shapes = [_geometry_block(heap, each, lit) for each in frame.shapes[firsts]]
    instances["geometry"] = np.array([each.address for each in shapes], np.uint32)[kinds]
    instances["row"] = np.arange(len(source))
    instances["layers"][np.flatnonzero(absent)] = 0
    if tables:
        for name in tables.appearances.dtype.names or ():
            instances[name] = tables.appearances[name]
        instances["color"][source["color"][:, 0] < 0] = -1
        rows, bounds = tables.casters, tables.shadow_bounds[:, : len(tables.casters)].T
        instances["shadow_low"] = 1
        instances["shadow_low"][rows], instances["shadow_high"][rows] = bounds[:, :3], bounds[:, 3:]
        sizes = source["bounds"][:, 3:] - source["bounds"][:, :3]
        fill(instances, "shadow_length", SHADOW_LENGTH * sizes.max(axis=1))
    return instances, shapes


def _send_frame(heap: Heap, frame: Frame, lit: bool) -> HeapBlock:
    (instances, shapes), (_, solid, clear, _) = (
        instances_of(heap, frame, lit),
        frame.built_tlas.tlas.arrays,
    )
    block = heap.put_record(
        records.TLAS,
        instances=instances,
        count=len(instances),
        solid=solid,
        clear=clear,
        solid_origin=solid["origin"][0],
        clear_origin=clear["origin"][0],
        lighting=_send_lighting(heap, frame) if lit else None,
    )
    block.held += shapes
    return block


def _geometry_block(heap: Heap, shape: Blas, lit: bool) -> HeapBlock:
    """A posed or deformed shape shares the materials of the mesh that it was made from."""
    mesh = shape.base or shape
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

    block = heap.kept(shape, send, "geometry")
    if lit:
        heap.kept(mesh, link_textures, "textured")
    return block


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


def _send_lighting(heap: Heap, frame: Frame) -> HeapBlock:
    (background,), lights, fogs, _, casters, _, display = frame.light_tables()
    sets, probes = frame.environment.light_sets, frame.environment.probes

    def send_curve() -> HeapBlock:
        inset, outset = display[_INSET:_OUTSET], display[_OUTSET:_FUNCTION]
        matrices = {"inset": inset.reshape(3, 3), "outset": outset.reshape(3, 3)}
        return heap.put_record(records.TONE_CURVE, values=display[_FUNCTION:], **matrices)

    return heap.put_record(
        records.LIGHTING,
        **{name: background[name] for name in ("ambient", "sky", "gamma")},
        sky_texture=_mipmap_block(heap, int(background["sky_texture"])),
        lights=_table_block(heap, lights, records.LIGHT),
        light_count=len(lights),
        baked_light_count=len(_baked_frame(probes).environment.lights if probes else lights),
        fogs=_table_block(heap, fogs, records.FOG),
        fog_count=len(fogs),
        casters=casters,
        caster_count=len(casters),
        gain=display[0],
        curve=heap.kept(display, send_curve) if len(display) > 1 else None,
        light_sets=sets and heap.kept(sets, lambda: _send_light_sets(heap, sets)),
        probes=probes and heap.kept(probes, lambda: _send_probes(heap, probes)),
    )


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
    return heap.put_record(
        records.PROBE_VOLUME,
        **{name: grid[name] for name in ("origin", "size", "split", "counts")},
        tlas=frame_block(heap, _baked_frame(volume), True),
        nodes=_table_block(heap, nodes),
        cells=_table_block(heap, cells, records.CELL),
        light=_table_block(heap, light),
        reflections=_table_block(heap, reflections, records.REFLECTION),
        pieces=converted(pieces, records.PIECE),
        piece_count=len(pieces),
    )
