"""The whole of `keeneye audit` on oa_dm1, at 0.5 m with 8 posts, on two workers."""

import json
import os
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from io import StringIO
from pathlib import Path

from rich.table import Table

from benchmarks.levels import baseoa
from keeneye.cli.main import main


def audited(folder, spacing, workers=2, device="cpu"):
    """The summary, and the seconds by the clock, of this process, and of its workers."""
    flags = f"--map oa_dm1 --guards 8 --spacing {spacing} --workers {workers} --json".split()
    printed, remarks, before, start = StringIO(), StringIO(), os.times(), time.perf_counter()
    with redirect_stdout(printed), redirect_stderr(remarks), suppress(SystemExit):
        main(["audit", str(baseoa()), *flags, "--device", device, "--out", str(folder)])
    clock, after = time.perf_counter() - start, os.times()
    if not printed.getvalue():
        raise SystemExit(remarks.getvalue())
    used = [later - earlier for earlier, later in zip(before, after, strict=True)]
    return json.loads(printed.getvalue()), (clock, used[0] + used[1], used[2] + used[3])


def audit(out=None):
    """From loading the level to writing the files, which are kept if `out` is given."""
    with tempfile.TemporaryDirectory() as scratch:
        audited(scratch, 50)  # compiles
        summary, seconds = audited(out or scratch, 0.5)
        page = Path(out or scratch, "report.html").stat().st_size
    columns = "places", "seconds", "CPU seconds alone", "CPU seconds of workers", "page, MB"
    table = Table(*columns, title="An audit of oa_dm1 at 0.5 m with 8 posts, on two workers")
    table.add_row(f"{summary['places']:,}", *(f"{e:.1f}" for e in (*seconds, page / 1e6)))
    return table
