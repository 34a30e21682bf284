"""`keeneye spot`: how much one target stands out to one eye, as numbers and a picture."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import keeneye
from keeneye.cli import options
from keeneye.cli.console import say_result, wrote
from keeneye.cli.options import exact, option
from keeneye.core.errors import InputError

if TYPE_CHECKING:
    from keeneye.cli.spot_target import SpotTarget
    from keeneye.sim.reaction_time import Reaction

_MEASURES = ("covered", "pixels", "fraction", "mean", "parts", "shadow", "stimulus")
_UNLIT = "The level has no lights, so every surface shows its flat colour and nothing has a shadow."


def spot(
    level: options.LevelArgument,
    map: options.MapOption = None,
    target: Annotated[
        str | None, option("NAME|ID", "The entity to measure, as `look` lists it. A name wins.")
    ] = None,
    figure: Annotated[
        str | None, option("X,Y,Z", "Add a figure as the target, with its feet here, in metres.")
    ] = None,
    color: Annotated[
        str | None, option("R,G,B", f"The target's {options.COLOR_HELP} Default: its own.")
    ] = None,
    clip: Annotated[
        str | None,
        option("NAME", "The target's clip. A figure has stand, crouch, sneak, walk and run."),
    ] = None,
    facing: Annotated[
        float | None,
        option("DEG", "The target's yaw in degrees. Default: its own; a new figure faces the eye."),
    ] = None,
    guard: Annotated[
        str | None,
        option(
            "NAME",
            "Look with this guard's own eyes, at the moment of its round when --figure stands out "
            "most. The figure is the audit's, and the other characters are left out.",
        ),
    ] = None,
    at: options.AtOption = None,
    yaw: options.YawOption = None,
    pitch: options.PitchOption = None,
    fov: options.FovOption = None,
    size: options.SizeOption = None,
    panorama: options.PanoramaOption = False,
    threshold: Annotated[
        float | None,
        option("0..2", "The sRGB distance that a pixel must change by to count. Default: 0.05."),
    ] = None,
    observance: Annotated[
        float | None, option("FACTOR", "The guard's, as `keeneye.tune` returns it. Default: 1.")
    ] = None,
    scale: options.ScaleOption = None,
    up: options.UpOption = None,
    hide: options.HideOption = None,
    kind: options.KindOption = None,
    trust: options.TrustOption = False,
    device: options.DeviceOption = "cpu",
    out: Annotated[str, option("FILE.png", "The picture. Default: spot.png.")] = "spot.png",
    view: Annotated[
        str | None,
        option("FILE.png", "Also write the view and the difference side by side, with no text."),
    ] = None,
    json: options.JsonOption = False,
) -> None:
    """Measure how much a target stands out, and draw why.

    It also prints a guard's time to react, by distance and stance.

    The picture shows the view with and without the target, and the difference. Without --target
    or --figure it takes the level's player or npc, or else adds a figure in view. Without
    --at the eye stands where the target can be seen, and without --yaw it faces the target.
    """
    from keeneye.cli.levels import load_scene, load_world, warn_of_units
    from keeneye.cli.spot_guard import best_moment, record_round
    from keeneye.cli.spot_target import SpotOptions, prepare_target
    from keeneye.core import checks
    from keeneye.scenefile.preview_lights import is_unlit
    from keeneye.sim.reaction_time import reaction_table, reaction_times
    from keeneye.viewer.png import write_png
    from keeneye.viewer.sheets.explain import bare_view
    from keeneye.viewer.sheets.reasons import verdict

    if target is not None and figure is not None:
        raise InputError("give --target or --figure, not both")
    if guard is not None:
        own: dict[str, object] = {"at": at, "yaw": yaw, "pitch": pitch, "fov": fov, "size": size}
        own |= {"panorama": panorama or None, "threshold": threshold, "observance": observance}
        if flag := next((name for name, value in own.items() if value is not None), None):
            raise InputError(f"give --guard or --{flag}, not both: a guard has its own")
        if figure is None:
            raise InputError("--guard needs --figure, the place to look at")
    path, renderer = options.parse_picture_path(out), options.parse_device(device)
    bare = None if view is None else options.parse_picture_path(view, "--view")
    aim, lens = options.parse_aim(at, yaw, pitch), options.parse_lens(fov, size, panorama)
    feet = None if figure is None else options.parse_point("--figure", figure)
    given = SpotOptions(
        target=target,
        figure=None if feet is None else checks.triple("--figure", feet),
        color=None if color is None else options.parse_color("--color", color),
        clip=clip,
        facing=None if facing is None else checks.number("--facing", facing),
    )
    keenness = keeneye.Keenness()
    observance = 1.0 if observance is None else checks.number("--observance", observance, 0)
    if threshold is not None:
        keenness = keeneye.Keenness(threshold=checks.number("--threshold", threshold, 0, 2))

    how = options.LevelOptions(map, scale, up, hide, kind, trust)
    if guard is None:
        world = load_world(level, how)
        warn_of_units(world, lens, {"--at": aim["position"], "--figure": feet})
        lens = options.with_owner(world, lens, aim)
        chosen = prepare_target(world, lens, given, aim)
    else:
        walked = record_round(load_scene(level, how), guard)
        world, patrol, chosen = walked.world, walked.patrol, best_moment(walked, given)
        lens, keenness, observance = patrol.eyes[0], patrol.keenness, patrol.config.observance
    seen = keeneye.visibility(
        world, chosen.place.eye(lens), chosen.target, keenness=keenness, device=renderer
    )
    times = reaction_times(world, seen.eye, chosen.target, keenness, observance)
    table = []
    if chosen.target.kind is not None:
        table = reaction_table(world, seen.eye, chosen.target, keenness, observance)
    write_png(keeneye.explain(seen), path)
    if bare:
        write_png(bare_view(seen), bare)

    document = (
        {"level": level, "map": map, "eye": options.eye_record(chosen.place, seen.eye)}
        | {"target": _target_record(chosen), "threshold": keenness.threshold}
        | {"lit": not is_unlit(world), "picture": str(path), "verdict": verdict(seen)}
        | {name: getattr(seen, name) for name in _MEASURES}
        | {"breakdown": asdict(seen.breakdown), "seconds_to": times}
        | {"observance": observance, "reactions": [each._asdict() for each in table]}
    )
    notes = [_UNLIT] if is_unlit(world) else []
    notes.append(f"Seen with {_target_flags(chosen)} {options.eye_flags(chosen.place)}")
    report = [*_report(chosen.target, seen), _reaction(chosen.target, times, observance)]
    say_result(
        json, document, report + _reaction_rows(table), *notes, wrote(filter(None, [path, bare]))
    )


def _report(target: "keeneye.Entity", seen: "keeneye.Visibility") -> list[str]:
    from keeneye.viewer.sheets.reasons import figure, reasons, verdict

    parts = ", ".join(f"{name} {count}" for name, count in seen.parts.items())
    measures = [
        ("covered", str(seen.covered), "pixels in which it is front-most"),
        ("pixels", str(seen.pixels), "pixels whose colour it changes"),
        ("shadow", str(seen.shadow), "of those are its shadow"),
        ("parts", str(sum(seen.parts.values())), f"of those are its {parts}" if parts else ""),
        ("fraction", f"{seen.fraction:.5f}", "of the view changes"),
        ("mean", f"{seen.mean:.5f}", "absolute difference over the view"),
        ("stimulus", figure(seen.stimulus), "square degrees at full contrast, made up of:"),
    ]
    return [
        f"{(target.name or target.kind or 'The target')[:40]} (id {target.id}): {verdict(seen)}",
        "",
        *(f"{name:<9}{value:>9}  {meaning}" for name, value, meaning in measures if meaning),
        "",
        *(f"{label:<9}{value:>9}  {sentence}" for label, value, sentence in reasons(seen)),
        "",
    ]


def _reaction(target: "keeneye.Entity", times: dict[str, float | None], observance: float) -> str:
    guard = "A default guard" if observance == 1 else f"A guard of observance {observance:g}"
    if target.kind is None:
        return "A guard never reacts to it: it has no kind, so it is level geometry."
    reached = [f"{level} in {time:.2f} s" for level, time in times.items() if time is not None]
    if not reached:
        return f"{guard} would stay unaware."
    limit = ", but never alert" if times["alert"] is None else ""
    return f"{guard} would be {', '.join(reached)}{limit}."


def _reaction_rows(table: list["Reaction"]) -> list[str]:
    if not table:
        return []
    cells: dict[str, list[str]] = {"": []}
    for distance, _, stance, times in table:
        seconds = ["-" if each is None else f"{each:.2f}" for each in times.values()]
        cells.setdefault(f"{distance:g} m", []).append(f"{seconds[0]} / {seconds[-1]}")
        if distance == table[0].distance:
            cells[""].append(stance or "as it is")
    return [
        "",
        "Seconds to curious / alert, for a guard who faces it and keeps still:",
        *(f"{name:>6}" + "".join(f"{e:>14}" for e in row) for name, row in cells.items()),
    ]


def _target_record(chosen: "SpotTarget") -> dict[str, Any]:
    fields = ("id", "name", "kind", "position", "yaw", "velocity")
    return {name: getattr(chosen.target, name) for name in fields} | {"placed": chosen.placed}


def _target_flags(chosen: "SpotTarget") -> str:
    if chosen.placed:
        return f"--figure {','.join(map(exact, chosen.target.position))}"
    return f"--target {chosen.target.id}"
