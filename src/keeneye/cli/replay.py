"""`keeneye replay`: who noticed whom in a recorded game, when and why."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from keeneye import __version__
from keeneye.cli import options
from keeneye.cli.console import progress, remark, say_result, wrote
from keeneye.cli.options import option
from keeneye.core.errors import InputError, suggest

if TYPE_CHECKING:
    from keeneye.service.replay import Replay

_VERSION = 1  # of the JSON
_MOST_LINES = 40


def replay(
    recording: Annotated[
        str, typer.Argument(metavar="FILE.keeneye", help="What `keeneye serve --record` wrote.")
    ],
    sensor: Annotated[
        str | None, option("TEXT", "Only the sensors whose names have this text. Default: all.")
    ] = None,
    start: Annotated[
        str | None, option("TIME", "Only from this time on: seconds, or as 1:30. Default: all.")
    ] = None,
    end: Annotated[str | None, option("TIME", "Only until this time. Default: all.")] = None,
    pictures: Annotated[
        int, option("N", "Draw the cause of the first N rises of level. Default: 50.")
    ] = 50,
    out: Annotated[str, option("FILE.html", "The page. Default: replay.html.")] = "replay.html",
    rerun: Annotated[
        str | None, option("FILE.rrd", "Also write a Rerun recording. It needs the extra `rerun`.")
    ] = None,
    json: options.JsonOption = False,
) -> None:
    """Tell who noticed whom in a recorded game, when and why.

    It runs the senses again, on the same frames as the service did. The page has a timeline of the
    meters, and for each rise of level a picture of what the guard sensed.
    """
    from keeneye.cli.outputs import refuse_folders, write_together
    from keeneye.viewer.recorder.recorder import require_rerun

    since, until = _parse_time("--start", start, -math.inf), _parse_time("--end", end, math.inf)
    if since > until:
        raise InputError(f"--start {start} is after --end {end}")
    if pictures < 0:
        raise InputError(f"--pictures must be 0 or more, not {pictures}")
    source, written = options.parse_path(recording), [_named("--out", out, ".html")]
    if rerun is not None:
        written.append(_named("--rerun", rerun, ".rrd"))
        require_rerun()
    refuse_folders(written)

    from keeneye.service.replay import Replay, ReplayChoice
    from keeneye.service.replay_page import page_of_replay

    run = Replay(source, ReplayChoice(sensor or "", since, until, pictures))
    with progress("Replaying", round(source.stat().st_size / 1e6, 1), "MB") as advance:
        for _ in run.steps(written[1] if rerun else None):
            advance(run.reader.bytes_read / 1e6)
    if not run.worked:
        raise InputError(f"{source} has no frame")
    if since > run.time:
        raise InputError(f"--start {start} is after the recording's end, at {run.time:.2f} s")
    if until < run.start:
        raise InputError(f"--end {end} is before the recording's start, at {run.start:.2f} s")
    if sensor and not run.curves:
        raise InputError(f"no sensor's name has {sensor!r}; {suggest(sensor, sorted(run.names))}")
    span, doubts = (max(run.start, since), min(run.time, until)), list(_doubts(run))
    notes = [_summary(run, span)]
    if run.drawable > len(run.pictures):
        notes.append(
            f"{len(run.pictures)} of {run.drawable} rises are drawn; "
            "choose others with --start, --sensor or --pictures."
        )
    page = page_of_replay(source.name, [*notes, *doubts], span, run)
    write_together({written[0]: page.encode(errors="replace")})
    for doubt in doubts:
        remark(f"warning: {doubt}")
    document = {
        "version": _VERSION,
        "recorded_by": run.recorded_by,
        "start": span[0],
        "end": span[1],
        "same_as_live": run.differs_from is None,
        "events": run.records,
    }
    say_result(json, document, _lines(run.records), *notes, wrote(written))


def _named(flag: str, text: str, suffix: str) -> Path:
    if (path := options.parse_path(text)).suffix.lower() != suffix:
        raise InputError(f"{flag} must name a file that ends in {suffix}, not {text!r}")
    return path


def _parse_time(flag: str, text: str | None, default: float) -> float:
    if text is None:
        return default
    try:
        fields = [float(each) for each in text.split(":")]
    except ValueError:
        fields = []
    seconds: float = sum(each * 60**place for place, each in enumerate(reversed(fields)))
    if not (1 <= len(fields) <= 3 and math.isfinite(seconds)):
        raise InputError(f"{flag} must be seconds, or minutes and seconds as 1:30, not {text!r}")
    return seconds


def _summary(run: "Replay", span: tuple[float, float]) -> str:
    from keeneye.service.replay_page import clock_words

    return (
        f"From {clock_words(span[0])} to {clock_words(span[1])}. Sensors: {len(run.curves):,}. "
        f"Changes of level: {len(run.records):,}. Frames: {run.frames:,}, of which the service "
        f"skipped {max(run.frames - run.worked, 0):,}."
    )


def _doubts(run: "Replay") -> Iterator[str]:
    if run.differs_from is not None:
        why = f"it was recorded by keeneye {run.recorded_by}, and this is {__version__}"
        why = why if run.recorded_by != __version__ else "it may come from another processor"
        yield f"From {run.differs_from:.2f} s, the events are not those that the game got; {why}."
    if run.reader.is_cut_short:
        yield "The recording is cut short or damaged, and is shown as far as it goes."
    for words in run.errors:
        yield f"The game got this error: {words}"


def _lines(records: list[dict[str, Any]]) -> Iterator[str]:
    """Only the rises, since those are what a player complains of."""
    from keeneye.service.replay_page import clock_words, place_words

    rises = [each for each in records if each["rising"]]
    width = max((len(each["sensor"]) for each in rises[:_MOST_LINES]), default=0)
    for each in rises[:_MOST_LINES]:
        who = f"{clock_words(each['time']):>8}  {each['sensor']:<{width}}  {each['level']:<9}"
        yield f"{who}  {each['why']}, {place_words(each)}"
    if len(rises) > _MOST_LINES:
        yield f"The page has {len(rises) - _MOST_LINES:,} more."
