"""Writes the pages of this folder from the docstrings and from the command's help.

With `--check` it writes nothing, and fails if a page is out of date.
"""

import inspect
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import griffe
from griffe2md import render_object_docs

import keeneye
import keeneye.rl
from keeneye.core.settings import Setting

HERE = Path(__file__).parent
NOTICE = "<!-- Generated from the source by `make reference`. Do not edit. -->"
# The heading under which the names from each package go.
SECTIONS = {
    "Worlds": ("scene", "scenefile", "geometry", "animation", "spatial"),
    "Senses": ("senses", "percepts", "render"),
    "Minds": (
        "mind",
        "level",
    ),
    "Simulation": ("sim", "body"),
    "Tools": ("audit", "viewer", "adapters"),
    "Errors": ("core",),
}
# Only keeneye calls the constructors of these.
RETURNED = {
    *("Entity", "Percept", "Rig", "View", "Views", "Visibility", "Visibilities", "AuditResult"),
    *("Character", "Meter", "Event", "Route", "Observation", "Change", "WatchResult"),
}
CONFIG = {
    "heading_level": 3,
    "inherited_members": False,
    "line_length": 10_000,  # so that the pages are the same with or without Black
    "members_order": "source",
    "show_bases": False,
    "show_if_no_docstring": False,
    "show_object_full_path": False,
    "show_root_full_path": False,
    "show_root_members_full_path": False,
    "show_signature_annotations": False,
    "summary": False,
}
LISTS = ("parameters", "attributes")
PACKAGE = griffe.load("keeneye", search_paths=sys.path, docstring_parser="google")


def show_default_values(function: griffe.Function, live: object) -> None:
    """Replaces a default that is the name of a constant by its value, or by `Class()`."""
    for parameter in function.parameters:
        if isinstance(parameter.default, griffe.ExprName):
            value = inspect.signature(live).parameters[parameter.name].default
            name = type(value).__name__
            is_blank = name in keeneye.__all__ and value == type(value)()
            parameter.default = f"{name}()" if is_blank else repr(value)


def list_properties(node: griffe.Class, live: type) -> None:
    """Moves a class's properties and settings into the list of attributes in its docstring."""
    sections = node.docstring.parsed
    listed = {each.name for part in sections if part.kind in LISTS for each in part.value}
    rows = []
    for name, member in list(node.members.items()):
        value = getattr(live, name, None)
        if name.startswith("_") or (member.is_function and callable(value)):
            continue
        del node.members[name]
        text = member.docstring.value if member.docstring else ""
        text = value.__doc__ if isinstance(value, Setting) else text
        if text and name not in listed:
            settable = isinstance(value, Setting) or getattr(value, "fset", None)
            text = " ".join(text.split()) + (" *Can be set.*" if settable else "")
            kind = member.returns if member.is_function else member.annotation
            rows.append(griffe.DocstringAttribute(name, description=text, annotation=kind))
    if section := next((each for each in sections if each.kind == "attributes"), None):
        section.value += rows
    elif rows:
        sections.append(griffe.DocstringSectionAttributes(rows))


def entry(live: object) -> str:
    """The Markdown for one class or function."""
    node = PACKAGE[f"{live.__module__}.{live.__name__}".removeprefix("keeneye.")]
    if node.is_function:
        show_default_values(node, live)
        return render_object_docs(node, CONFIG)
    list_properties(node, live)
    if live.__name__ in RETURNED:
        node.members.pop("__init__", None)
    for name, method in node.functions.items():
        show_default_values(method, getattr(live, name))
    text = render_object_docs(node, CONFIG).replace("\n#### `", f"\n#### `{live.__name__}.")
    for base in (each.__name__ for each in live.__bases__ if each.__name__ in keeneye.__all__):
        text = text.replace("\n\n", f"\n\nDerives from [`{base}`](#{base.lower()}).\n\n", 1)
    return text


def tidied(text: str) -> str:
    """Drops the links to internal paths, and wraps long signatures."""
    text = re.sub(r"\[([\w.*]+)\]\(#[\w.]+\)", r"\1", text)
    text = re.sub(
        r"(?<=```python\n).+(?=\n```)",
        lambda signature: textwrap.fill(signature[0], 88, subsequent_indent="    "),
        text,
    )
    return re.sub(r"\n{3,}", "\n\n", re.sub(r" +\n", "\n", text)).strip() + "\n"


def library_page() -> str:
    exports = [getattr(keeneye, name) for name in sorted(keeneye.__all__, key=str.lower)]
    section_of = {package: title for title, packages in SECTIONS.items() for package in packages}
    parts = ["# `keeneye`", NOTICE, "Units are metres, seconds and degrees. Z is up."]
    for title in SECTIONS:
        own = [each for each in exports if section_of[each.__module__.split(".")[1]] == title]
        links = ", ".join(f"[`{each.__name__}`](#{each.__name__.lower()})" for each in own)
        parts += [f"## {title}", links, *map(entry, own)]
    return tidied("\n\n".join(parts))


def training_page() -> str:
    exports = [getattr(keeneye.rl, name) for name in keeneye.rl.__all__]
    parts = ["# `keeneye.rl`", NOTICE, inspect.getdoc(keeneye.rl), "## Members"]
    return tidied("\n\n".join([*parts, *map(entry, filter(callable, exports))]))


def command_page() -> str:
    command = "typer", "keeneye.cli.main", "utils", "docs", "--name", "keeneye"
    text = subprocess.check_output([sys.executable, "-m", *command], encoding="utf-8")
    return (
        "\n\n".join(["# The `keeneye` command", NOTICE, text.partition("\n\n")[2].strip()]) + "\n"
    )


if __name__ == "__main__":
    pages = {"keeneye.md": library_page(), "rl.md": training_page(), "command.md": command_page()}
    for name, text in pages.items():
        if sys.argv[1:] != ["--check"]:
            (HERE / name).write_text(text, "utf-8")
        elif (HERE / name).read_text("utf-8") != text:
            sys.exit(f"docs/reference/{name} is out of date; run `make reference`")
