import subprocess
import sys

import pytest

import keeneye as ke

pytest.importorskip("gymnasium")

REPORT = "print(sum('keeneye/' in each for each in gymnasium.registry), 'numba' in sys.modules)"


def output_of(program):
    command = [sys.executable, "-W", "error", "-c", f"import sys\n{program}"]
    return subprocess.check_output(command, text=True).strip()


@pytest.mark.parametrize("imports", ["gymnasium, keeneye", "keeneye.rl, gymnasium"])
def test_importing_registers_all_three_without_numba(imports):
    assert output_of(f"import {imports}\n{REPORT}") == "3 False"


def test_keeneye_alone_does_not_import_gymnasium():
    assert output_of("import keeneye; print('gymnasium' in sys.modules)") == "False"


def test_missing_gymnasium_names_the_extra_and_spares_keeneye_itself():
    program = """
sys.modules["gymnasium"] = None
import keeneye
try:
    import keeneye.rl
except keeneye.MissingExtraError as error:
    print(error)
"""
    assert '".[rl]"' in output_of(program)


def test_missing_pettingzoo_names_the_extra(monkeypatch):
    from keeneye import rl

    monkeypatch.setitem(sys.modules, "pettingzoo", None)
    with pytest.raises(ke.MissingExtraError, match=r"pettingzoo.*\[rl\]"):
        rl.hide_and_seek()


def test_public_names_and_values_of_ids_are_kept():
    from keeneye import rl

    assert rl.__all__ == ["IDS", "hide_and_seek"]
    names = "nothing level thing health poison goal treasure door guard hider seeker"
    assert {name: value for value, name in enumerate(names.split())} == rl.IDS
