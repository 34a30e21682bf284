"""Writes the built-in figure's gaits as BVH text, whose true speed and joints are thus known."""

import numpy as np

import keeneye as ke
from keeneye.animation.playback import playback, pose
from keeneye.animation.rig import anatomy_of

AXES = {"y": np.array([[0, 1, 0], [0, 0, 1], [1, 0, 0]]), "z": np.eye(3)}  # figure's -> file's


def turn(axis, degrees):
    cross, angle = np.cross(np.eye(3), np.eye(3)["XYZ".index(axis)]), np.radians(degrees)
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * cross @ cross


def zyx_degrees(matrix):
    around_y = np.arctan2(-matrix[2, 0], np.hypot(matrix[0, 0], matrix[1, 0]))
    around_z, around_x = np.arctan2(matrix[1, 0], matrix[0, 0]), np.arctan2(*matrix[2, 1:])
    return np.degrees([around_z, around_y, around_x])


def performance(
    clip="walk", *, cycles=2.6, heading=0, moving=True, up="y", rename=str, folded=False, rate=40
):
    """The figure playing `clip`, in centimetres. `folded` lays every bone along X at zero."""
    anatomy = anatomy_of(ke.figure())
    skeleton, axes = anatomy.skeleton, AXES[up]
    index = list(ke.figure().clips).index(clip)
    duration, travel = anatomy.clips[index].duration, anatomy.clips[index].travel
    children = [np.flatnonzero(skeleton.parents == at) for at in range(len(skeleton.names))]
    frames = [axes.T] * len(children)  # each joint's own axes, in the figure's at rest
    if folded:
        down = [len(each) == 0 or skeleton.rest[each[0], 2] < 0 for each in children]
        frames = [turn("Y", 90 if each else -90) for each in down]
    order, lines = [], ["HIERARCHY"]

    def describe(joint):
        order.append(joint)
        parent = skeleton.parents[joint]
        offset = 100 * frames[parent].T @ skeleton.rest[joint, :3] if parent >= 0 else [0] * 3
        lines.append(f"{'JOINT' if parent >= 0 else 'ROOT'} {rename(skeleton.names[joint])}\n{{")
        lines.append("OFFSET {:.4f} {:.4f} {:.4f}".format(*offset))
        moves = "3" if parent >= 0 else "6 Xposition Yposition Zposition"
        lines.append(f"CHANNELS {moves} Zrotation Yrotation Xrotation")
        for child in children[joint]:
            describe(child)
        lines.append("}")

    describe(0)
    times = np.arange(0, cycles * duration, 1 / rate)
    lines += ["MOTION", f"Frames: {len(times)}", f"Frame Time: {1 / rate}"]
    to_file = axes @ turn("Z", heading)
    for time in times:
        joints = pose(ke.figure(), playback(ke.figure(), clip, time, 1, True)).joints
        placed = [
            to_file @ joint[:, :3] @ frame for joint, frame in zip(joints, frames, strict=True)
        ]
        row = [*(100 * to_file @ (joints[0, :, 3] + [moving * travel * time / duration, 0, 0]))]
        for joint in order:
            parent = placed[skeleton.parents[joint]] if joint else np.eye(3)
            row += [*zyx_degrees(parent.T @ placed[joint])]
        lines.append(" ".join(f"{value:.4f}" for value in row))
    return "\n".join(lines) + "\n"


def pointer(channels, *rows):
    """A root with these channels and values, and a joint "tip" at (1, 2, 3) from it."""
    return (
        f"HIERARCHY\nROOT base\n{{\nOFFSET 0 0 5\nCHANNELS {len(channels.split())} {channels}\n"
        "JOINT tip\n{\nOFFSET 1 2 3\nEnd Site\n{\nOFFSET 0 1 0\n}\n}\n}\n"
        f"MOTION\nFrames: {len(rows)}\nFrame Time: 0.5\n" + "".join(f"{row}\n" for row in rows)
    )
