"""The C# client, compiled for .NET Standard 2.1 and run against the real service."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from keeneye.service.replay import Replay, ReplayChoice

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
CLIENT = ROOT / "integrations/csharp/Keeneye.cs"


@pytest.fixture(scope="module")
def dotnet():
    if not os.environ.get("KEENEYE_DOTNET"):
        pytest.skip("set KEENEYE_DOTNET to the `dotnet` of .NET SDK 8")
    return Path(os.environ["KEENEYE_DOTNET"]).resolve()


def run(*command, **options):
    plain = os.environ | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "DOTNET_TieredPGO": "0"}
    done = subprocess.run(
        command, capture_output=True, text=True, env=plain, timeout=400, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def compile_csharp(dotnet, pack, *arguments):
    """Calls the compiler itself, which needs no project and no package feed."""
    compiler = max(dotnet.parent.glob("sdk/*/Roslyn/bincore/csc.dll"))
    references = list(dotnet.parent.glob(f"packs/{pack}/*/ref/*/*.dll"))
    assert references, f"this SDK has no {pack}; SDK 8 has"
    flags = "-nologo", "-warnaserror", "-warn:9999", *[f"-r:{each}" for each in references]
    run(dotnet, compiler, *flags, *arguments)


def test_the_client_plays_a_game_in_unitys_axes(dotnet, tmp_path):
    library, game = tmp_path / "Keeneye.dll", tmp_path / "Game.dll"
    as_unity = "-langversion:9", "-define:UNITY_5_3_OR_NEWER", HERE / "csharp/Unity.cs"
    compile_csharp(
        dotnet, "NETStandard.Library.Ref", "-t:library", f"-out:{library}", CLIENT, *as_unity
    )
    sources = f"-r:{library}", f"-out:{game}", HERE / "csharp/Game.cs"
    compile_csharp(dotnet, "Microsoft.NETCore.App.Ref", *sources)
    version = max(dotnet.parent.glob("shared/Microsoft.NETCore.App/*")).name
    runtime = {"framework": {"name": "Microsoft.NETCore.App", "version": version}}
    game.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": runtime}))
    assert run(dotnet, game, sys.executable, "-m", "keeneye", cwd=tmp_path) == "done\n"

    replay = Replay(tmp_path / "a game.keeneye", ReplayChoice())
    assert len(list(replay.steps())) > 70
    assert replay.differs_from is None


def test_the_manuals_sample_compiles_without_unity(dotnet, tmp_path):
    page = (ROOT / "docs/guides/engines.md").read_text("utf-8")
    (sample,) = re.findall(r"```csharp\n(.*?)```", page, re.DOTALL)
    (tmp_path / "Sample.cs").write_text(sample)
    sources = "-t:library", f"-out:{tmp_path / 'Sample.dll'}", CLIENT, tmp_path / "Sample.cs"
    compile_csharp(dotnet, "NETStandard.Library.Ref", "-langversion:9", *sources)
