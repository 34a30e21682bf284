"""`keeneye serve` beside a game: how late its events are, what it costs, and an hour's memory.

The service is a process of its own, whose CPU time and memory are read from Linux's /proc.
"""

import itertools
import os
import queue
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from rich.table import Table

import keeneye as ke
from benchmarks.garrison import patrols_on
from benchmarks.levels import EYE_HEIGHT, MAPS, load_map
from keeneye.animation.rig import anatomy_of
from keeneye.service.client import (
    KEENEYE_AXES,
    Client,
    frame_message,
    matrix,
    mesh_message,
    message,
)
from keeneye.service.protocol import KIND_CODES, FrameResult, Type

SENSORS, MOVERS, PROBES = 50, 200, 4  # A probe is one of the sensors, whose events are timed.
LEVEL, FIGURE, CRATE, RED, SCENERY = range(1, 6)
_FIRST_BODY, _FIRST_EYE, _FIRST_THIEF = 1000, 2000, 3000
_PERIOD = 1.8371  # seconds between a probe's trials, which fall on every phase of its looks
_SHOWN = 1.2  # seconds for which its thief is in view


def figure_message():
    """keeneye's own figure, with its skin. Also returns how many joints it has."""
    anatomy = anatomy_of(ke.figure())
    mesh, skin = anatomy.mesh, anatomy.skin
    arrays = (mesh.vertices, "<f4"), (skin.bones, "<i4"), (skin.weights, "<f4"), (mesh.faces, "<i4")
    surface = {"vertices": len(mesh.vertices), "indices": mesh.faces.size}
    surface["influences"] = skin.bones.shape[1]
    data = b"".join(np.asarray(array, kind).tobytes() for array, kind in arrays)
    return message(Type.MESH, data, id=FIGURE, surfaces=[surface]), len(skin.joints)


def post_of(probe, ahead=0.0, up=0.0):
    """Probes stand outside the level, out of each other's sight."""
    return matrix((500 + ahead, 500 * probe, up))


def probe_messages(probes):
    made = [figure_message()[0], message(Type.MATERIAL, id=RED, color=[1, 0.2, 0.2])]
    for probe in probes:
        parts = [{"mesh": FIGURE, "materials": [RED]}]
        made.append(message(Type.ENTITY, id=_FIRST_THIEF + probe, kind="player", parts=parts))
        made.append(message(Type.SENSOR, id=_FIRST_EYE + probe))
    moves = {_FIRST_EYE + probe: post_of(probe, up=EYE_HEIGHT) for probe in probes}
    return made, moves | {_FIRST_THIEF + probe: post_of(probe, -200) for probe in probes}


def noticings(result):
    return result.events[result.events["kind"] == KIND_CODES.index("noticed")]


def reaction_time():
    """A guard's own, to a probe's thief: with a look every 2 ms, and no clock on the wall."""
    made, moves = probe_messages([0])
    with Client(hello=KEENEYE_AXES | {"look_rate": 500}) as client:
        client.result(*made, frame_message(-0.002, moves))
        shown = {_FIRST_THIEF: post_of(0, 8)}
        for tick in range(500):
            frame = frame_message(tick * 0.002, shown, teleport=[_FIRST_THIEF])
            if len(events := noticings(client.result(frame))):
                return float(events["time"][0])
    raise AssertionError("the probe's thief was not noticed in a second")


class Crowd:
    """Posed guards on a real map, with four lamps, two intruders, and crates that move.

    Guards ignore crates that they carry. Loose ones slide past them, and rouse them all.
    """

    def __init__(self, name, loose):
        level = np.concatenate([e.triangles() for e in load_map(name).entities if e.kind is None])
        mesh = ke.Mesh(level.reshape(-1, 3), np.arange(level.size // 3).reshape(-1, 3))
        legs, self._joints = patrols_on(name)[1], figure_message()[1]
        along = np.linspace(0, 1, 64)
        paths = [[np.interp(along, np.linspace(0, 1, len(p)), x) for x in p.T] for p in legs]
        self._paths = np.resize(np.transpose(paths, (0, 2, 1)), (MOVERS, 64, 3))
        self._lengths = np.linalg.norm(np.diff(self._paths, axis=1), axis=2).sum(axis=1)
        self.made, self.first = probe_messages(range(PROBES))
        self.made += [mesh_message(LEVEL, mesh), mesh_message(CRATE, ke.Mesh.box(0.3))]
        self.made.append(message(Type.ENTITY, id=SCENERY, parts=[{"mesh": LEVEL}]))
        self.first[SCENERY] = matrix()
        for lamp, path in enumerate(self._paths[:4], 10):
            self.made.append(message(Type.LIGHT, id=lamp, type="point", intensity=9, range=12))
            self.first[lamp] = matrix(path[32] + (0, 0, 2))
        self._bodies = list(range(_FIRST_BODY, _FIRST_BODY + MOVERS))
        self._eyes = list(range(_FIRST_EYE + PROBES, _FIRST_EYE + SENSORS))
        self._figures = self._bodies[: len(self._eyes) + 2]
        for row, body in enumerate(self._bodies):
            carrier = 0 if loose else self._bodies[row % len(self._eyes)]
            text = {"parts": [{"mesh": CRATE}], "carrier": carrier}
            if body in self._figures:
                kind = "guard" if row < len(self._eyes) else "player"
                text = {"kind": kind, "parts": [{"mesh": FIGURE, "materials": [RED], "joint": 0}]}
            self.made.append(message(Type.ENTITY, id=body, **text))
        pairs = zip(self._eyes, self._bodies, strict=False)
        self.made += [message(Type.SENSOR, id=eye, owner=body) for eye, body in pairs]

    def footstep(self, moves):
        """Of one intruder."""
        place = np.add(np.frombuffer(moves[self._figures[-1]], "<f4")[9:], (0, 0, 0.1))
        return message(Type.SOUND, position=place.tolist(), loudness=8, tag="footstep")

    def tables(self, now):
        share = (1.4 * now / self._lengths + np.arange(MOVERS) * 0.618) % 2
        place, rows = np.minimum(share, 2 - share) * 62.999, np.arange(MOVERS)
        before, after = (self._paths[rows, place.astype(int) + step] for step in (0, 1))
        ways = (after - before) * np.where(share < 1, 1, -1)[:, None]
        yaws, columns = np.arctan2(ways[:, 1], ways[:, 0]), np.zeros((MOVERS, 4, 3), "<f4")
        columns[:, 0, 0] = columns[:, 1, 1] = np.cos(yaws)
        columns[:, 0, 1], columns[:, 1, 0], columns[:, 2, 2] = np.sin(yaws), -np.sin(yaws), 1
        columns[:, 3] = before + (after - before) * (place % 1)[:, None]
        moves = dict(zip(self._bodies, map(bytes, columns), strict=True))
        columns[:, 3, 2] += EYE_HEIGHT
        moves |= zip(self._eyes, map(bytes, columns), strict=False)
        pose = matrix((0, 0, 0.03 * np.sin(9 * now))) * self._joints
        return moves, dict.fromkeys(self._figures, pose)


def _cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _resident_mb(process):
    pages = int(Path(f"/proc/{process.pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def played(crowd, rate, seconds, options=()):
    """In real time. Returns the seconds from each thief's first frame until the game's first frame
    that has its event; the share of a core that the service took; and the share of frames skipped.
    """
    with Client(options=options) as client:
        moves, poses = crowd.tables(0)
        client.result(*crowd.made, frame_message(0.0, crowd.first | moves, poses))
        results, delays, shown_at, worked = queue.SimpleQueue(), [], {}, 0

        def listen():
            while (reply := client.receive()).type != Type.STATE:
                assert reply.type == Type.RESULT, reply.text
                results.put(FrameResult.unpacked(reply.data))

        listener = threading.Thread(target=listen)
        listener.start()
        start, spent, are_shown = time.perf_counter(), _cpu_seconds(client.process), [0] * PROBES
        for tick in range(1, seconds * rate + 1):
            time.sleep(max(start + tick / rate - time.perf_counter(), 0))
            now = time.perf_counter() - start
            while not results.empty():
                sensors, worked = noticings(results.get())["sensor"].tolist(), worked + 1
                delays += [now - shown_at.pop(each) for each in sensors if each in shown_at]
            (moves, poses), news, jumps = crowd.tables(now), [], []
            if tick % (rate // 2) == 0:
                news.append(crowd.footstep(moves))
            for probe in range(PROBES):
                shows = now > 1 and (now / _PERIOD + probe / PROBES) % 1 < _SHOWN / _PERIOD
                starts_late = (now / _PERIOD + probe / PROBES) % 1 > 0.2
                if shows != are_shown[probe] and not (shows and starts_late):
                    are_shown[probe] = shows
                    moves[_FIRST_THIEF + probe] = post_of(probe, 8 if shows else -200)
                    jumps.append(_FIRST_THIEF + probe)
                    if shows:
                        shown_at[_FIRST_EYE + probe] = now
                    else:
                        eyes = [_FIRST_EYE + probe]
                        news.append(message(Type.ORDER, order="stand_down", sensors=eyes))
                        if eyes[0] in shown_at:  # It has still not been noticed.
                            delays.append(now - shown_at.pop(eyes[0]))
            client.send(*news, frame_message(now, moves, poses, teleport=jumps))
        share = (_cpu_seconds(client.process) - spent) / (time.perf_counter() - start)
        client.send(message(Type.SAVE))
        listener.join()
    return np.array(delays), share, 1 - worked / (seconds * rate)


def serving(seconds=20):
    title = (
        f"{SENSORS} sensors and {MOVERS} moving entities on {MAPS[0]}: ms from a change to its "
        "event, beyond the guard's own reaction time"
    )
    columns = (
        "crates",
        "frames a second",
        "trials",
        "median",
        "worst",
        "of a core",
        "skipped",
        "MB a minute",
    )
    table, own = Table(*columns, title=title), reaction_time()
    for crates, rate in (("carried", 60), ("carried", 30), ("loose", 60)):
        crowd = Crowd(MAPS[0], crates == "loose")
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "game.keeneye")
            delays, share, skipped = played(crowd, rate, seconds, ["--record", str(path)])
            size = path.stat().st_size / 1e6 * 60 / seconds
        late = [f"{1e3 * (each - own):.0f}" for each in (np.median(delays), delays.max())]
        figures = *late, f"{share:.0%}", f"{skipped:.0%}", f"{size:.0f}"
        table.add_row(crates, str(rate), str(len(delays)), *figures)
    return table


def an_hour():
    """Each second a posed thief with a new mesh, material and lamp comes and makes a noise, and the
    last one goes. So does a sensor. The frames come in bursts, so the service works on a tenth."""
    title = "An hour at 30 frames a second, with 3,600 spawns: the service's resident memory"
    table, keys, last = Table("minute", "MB", title=title), itertools.count(10_000), []
    with Client() as client:
        made, moves = probe_messages(range(PROBES))
        client.result(*made, frame_message(0.0, moves))
        for second in range(1, 3601):
            mesh, paint, body, lamp, eye = fresh = list(itertools.islice(keys, 5))
            probe, parts = second % PROBES, [{"mesh": mesh, "materials": [paint], "joint": 0}]
            client.send(
                message(Type.REMOVE, ids=last),
                mesh_message(mesh, ke.Mesh.box((0.5, 0.5, 1.5 + second / 7200))),
                message(Type.MATERIAL, id=paint, color=[1, second / 3600, 0]),
                message(Type.ENTITY, id=body, kind="player", parts=parts),
                message(Type.LIGHT, id=lamp, type="point", intensity=2),
                message(Type.SENSOR, id=eye),
                message(Type.SOUND, position=[505, 500 * probe, 1], loudness=20, tag="step"),
            )
            last, fixed = fresh, {lamp: post_of(probe, 6, 3), eye: post_of(probe, 1, 2)}
            for burst in range(3):
                ticks = range(10 * burst, 10 * burst + 10)
                moves = [fixed | {body: post_of(probe, 9 - tick / 30, 1)} for tick in ticks]
                pairs = zip(ticks, moves, strict=True)
                client.result(*[frame_message(second + tick / 30, each) for tick, each in pairs])
            if second % 10 == 0:
                client.answer(message(Type.SAVE))
            client.others.clear()
            if second % 600 == 0 or second == 60:
                table.add_row(str(second // 60), f"{_resident_mb(client.process):.1f}")
    return table
