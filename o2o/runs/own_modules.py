"""Digests of the user's own modules. They follow import statements, and not what a process has loaded."""

import ast
import dis
import functools
import importlib.util
import inspect
import sys
import sysconfig
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from importlib.machinery import ModuleSpec, PathFinder
from importlib.metadata import distributions
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from o2o.runs.code import digest

SCRIPTS = ("__main__", "__mp_main__")
# Their versions stand for them, though they hold agents or environments.
STOCK = ("o2o", "gymnasium", "gymnasium_robotics", "ogbench")
LAYOUT = ("NOP", "EXTENDED_ARG", "PUSH_NULL")  # instructions that come and go with lines and cells


def _find(name: str) -> ModuleSpec | None:
    """Imports nothing."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent, _, last = name.rpartition(".")
    if not parent:
        return importlib.util.find_spec(name) if name.isidentifier() else None
    folders = getattr(_find(parent), "submodule_search_locations", None)
    return PathFinder.find_spec(last, list(folders)) if folders else None


@functools.cache
def _installed_in(folder: Path) -> set[str]:
    """By pip, in a folder of any name. An editable install leaves no such record beside its source."""
    records = (each.read_text("RECORD") or "" for each in distributions(path=[str(folder)]))
    return {line.split(",")[0].split("/")[0] for record in records for line in record.splitlines()}


def is_library(name: str, holders: Collection[str] = ()) -> bool:
    """`holders` are the packages that define an agent or an environment, and count wherever they lie."""
    top = name.partition(".")[0]
    if top in STOCK or top in holders:
        return top in STOCK
    spec = None if top in SCRIPTS else _find(top)
    if spec is None:
        return False
    if not (spec.submodule_search_locations or spec.has_location):
        return spec.origin in ("built-in", "frozen")
    path = Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])))
    return (
        not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or (top in sys.stdlib_module_names and path.is_relative_to(sysconfig.get_path("stdlib")))
        or path.parent.name == "lib-dynload"
        or path.name in _installed_in(path.parent)
    )


def attribute_at(owner: object, dotted: str) -> Any:
    return functools.reduce(lambda at, name: getattr(at, name, None), dotted.split("."), owner)


def instructions(code: CodeType) -> list[tuple[str, Any]]:
    """Each with its argument, and with no trace of the file, the lines or a docstring."""
    kept = [each for each in dis.get_instructions(code) if each.opname not in LAYOUT]

    def argument(each: dis.Instruction) -> Any:
        if each.opcode in dis.hasjrel:
            return sum(other.offset < each.argval for other in kept)
        return code.co_consts[each.arg or 0] if each.opcode in dis.hasconst else each.argval

    return [(each.opname.replace("LOAD_METHOD", "LOAD_ATTR"), argument(each)) for each in kept]


def code_digest(code: CodeType) -> str:
    def text(value: Any) -> str:
        if isinstance(value, CodeType):
            return code_digest(value)
        return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)

    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return digest([arguments, [(name, text(value)) for name, value in instructions(code)]])


def with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner(constant)


class _WhatRuns(ast.NodeTransformer):
    """Drops docstrings, and what only runs in a script."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        return None if isinstance(node.value, ast.Constant) else node

    def visit_If(self, node: ast.If) -> Any:
        self.generic_visit(node)
        return node.orelse if ast.unparse(node.test) == "__name__ == '__main__'" else node


def _plain(node: Any) -> Any:
    """Unlike `ast.dump`, the same under each Python, whose new fields are empty for old code."""
    if isinstance(node, ast.AST):
        fields = {name: _plain(value) for name, value in ast.iter_fields(node) if value not in (None, [])}
        return [type(node).__name__, fields]
    return list(map(_plain, node)) if isinstance(node, list) else repr(node)


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    """Those within functions too. After `from`, a name may or may not be a module."""
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                with suppress(ImportError):
                    base = importlib.util.resolve_name("." * level + (module or ""), package)
                    yield from (f"{base}.{alias.name}" for alias in names)
            case ast.Call(function, [ast.Constant(str(name)), *_]):
                if ast.unparse(function).endswith(("import_module", "__import__")):
                    with suppress(ImportError):
                        yield importlib.util.resolve_name(name, package)


def _constants(tree: ast.Module) -> dict[str, Any]:
    """Of the module and its classes, by dotted name: the literals that nothing else there assigns to."""
    stored = Counter(
        node.id if isinstance(node, ast.Name) else node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store)
    )
    bodies = {"": tree.body} | {f"{n.name}.": n.body for n in tree.body if isinstance(n, ast.ClassDef)}
    constants: dict[str, Any] = {}
    for prefix, node in ((prefix, node) for prefix, body in bodies.items() for node in body):
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if value:
                with suppress(TypeError, ValueError):
                    constants |= {prefix + name: ast.literal_eval(value)} if stored[name] == 1 else {}
    return constants


class _Source(NamedTuple):
    spec: ModuleSpec
    digest: str
    imports: set[str]
    compiled: set[CodeType]
    constants: dict[str, Any]


# A loaded module keeps its first reading, since editing its file changes nothing until it is reloaded.
_loaded: dict[str, _Source] = {}


def _source(name: str, spec: ModuleSpec) -> _Source:
    if name in _loaded and _loaded[name].spec is spec:
        return _loaded[name]
    loader: Any = spec.loader
    text = b""
    with suppress(OSError):
        text = getattr(loader, "get_data", lambda path: Path(path).read_bytes())(spec.origin)
    try:
        with warnings.catch_warnings(action="ignore"):
            compiled = set(with_inner(compile(text, name, "exec", dont_inherit=True)))
            tree = _WhatRuns().visit(ast.parse(text))
        package = name if spec.submodule_search_locations else name.rpartition(".")[0]
        source = _Source(spec, digest(_plain(tree)), set(_imports(tree, package)), compiled, _constants(tree))
    except (RecursionError, SyntaxError, ValueError):  # such as an extension module
        source = _Source(spec, digest(text.hex()), set(), set(), {})
    if name in sys.modules:
        # Those that it imported by a computed name. A package also holds the children that others imported.
        held = (each.__name__ for each in vars(sys.modules[name]).values() if type(each) is ModuleType)
        source.imports.update(other for other in held if not other.startswith(f"{name}."))
        _loaded[name] = source
    return source


def _unlike_their_source(module: ModuleType, source: _Source) -> list[str]:
    """What was set from outside, or was imported before an edit that came before the first reading."""
    members = list(vars(module).values())
    members += [each for owner in members if inspect.isclass(owner) for each in vars(owner).values()]
    codes = {each.__code__ for each in members if type(each) is FunctionType} - source.compiled
    codes = {code for code in codes if code.co_filename == source.spec.origin}
    names = {code.co_name for code in codes}
    written = {code_digest(code) for code in source.compiled if code.co_name in names}
    unlike = sorted(set(map(code_digest, codes)) - written)
    for name, value in source.constants.items():
        loaded = attribute_at(module, name)
        unlike += [f"{name}={loaded}"] if isinstance(loaded, int | float) and loaded != value else []
    return unlike


def module_digests(names: Iterable[str], holders: Collection[str]) -> dict[str, str]:
    """Of those that are the user's own, with their packages and all of the user's that they import."""
    digests, seen, waiting = {}, {"", *SCRIPTS}, set(names)
    while waiting := waiting - seen:
        seen.add(name := waiting.pop())
        if is_library(name, holders):
            continue
        waiting.add(name.rpartition(".")[0])
        if (spec := _find(name)) and spec.has_location:
            source = _source(name, spec)
            stale = _unlike_their_source(sys.modules[name], source) if name in sys.modules else []
            digests[name] = digest([source.digest, stale]) if stale else source.digest
            waiting |= source.imports
    return digests
