"""Rules of the source tree that the import contracts cannot state."""

import ast
from collections import defaultdict
from pathlib import Path

import keeneye

PACKAGE = Path(keeneye.__file__).parent
TREES = {
    path.relative_to(PACKAGE).as_posix(): ast.parse(path.read_text("utf-8"))
    for path in sorted(PACKAGE.rglob("*.py"))
}
NAMED_TUPLE = {"_asdict", "_field_defaults", "_fields", "_make", "_replace"}
# These work on the inside of Numba and Ray, whose versions pyproject.toml caps.
PATCHING = ("jit/", "adapters/ray.py")
# Its classes are named as the glTF specification names them.
GLTF_SCHEMA = "formats/gltf/schema.py"


def is_private(name):
    return name.startswith("_") and not name.endswith("__") and name not in NAMED_TUPLE


def defined(tree):
    """The names that a module binds, and the attributes that its classes give themselves."""
    for node in ast.walk(tree):
        match node:
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Name(name, ast.Store()):
                yield name
            case ast.Attribute(ast.Name("self" | "cls"), name, ast.Store()):
                yield name


def used(tree):
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value, name) if ast.unparse(value) not in ("self", "super()", "os"):
                yield name, node.lineno
            case ast.alias(name):
                yield name, node.lineno


def declared(tree):
    """The members that `__internal__ = ("Class._member", ...)` opens to the rest of keeneye."""
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name("__internal__")], value):
                yield from (each.rpartition(".")[2] for each in ast.literal_eval(value))


def foreign_uses(trees):
    """Each use of a private name outside the module that defines it, as (name, place)."""
    uses = []
    for module, tree in trees.items():
        own = set(defined(tree))
        uses += [
            (name, f"{module}:{line}")
            for name, line in used(tree)
            if is_private(name) and name not in own and not module.startswith(PATCHING)
        ]
    return uses


def test_use_of_a_private_name_from_another_module_is_found():
    trees = {
        "a.py": ast.parse("class A:\n def f(self, other): self._x = other._x"),
        "b.py": ast.parse("from a import _g\nA()._x"),
    }
    assert foreign_uses(trees) == [("_g", "b.py:1"), ("_x", "b.py:2")]


def test_private_names_cross_modules_only_when_declared():
    interface = {name for tree in TREES.values() for name in declared(tree)}
    assert [use for use in foreign_uses(TREES) if use[0] not in interface] == []


def test_every_declared_name_is_defined_there_and_used_elsewhere():
    needed = {name for name, _ in foreign_uses(TREES)}
    idle = {
        module: names
        for module, tree in TREES.items()
        if (names := set(declared(tree)) - (needed & set(defined(tree))))
    }
    assert idle == {}


def test_no_two_classes_have_one_name():
    homes = defaultdict(list)
    for module, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef) and module != GLTF_SCHEMA:
                homes[node.name.lstrip("_")].append(module)
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}


def test_tests_mirror_the_packages():
    tests = Path(__file__).parent
    folders = {path.parent.relative_to(tests) for path in tests.rglob("test_*.py")}
    homes = (PACKAGE, tests.parent)  # The engines' add-ons are outside the package.
    assert [each for each in folders if not any((home / each).is_dir() for home in homes)] == []
