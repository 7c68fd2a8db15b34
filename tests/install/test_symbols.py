"""What the installed library exports."""

import json
import re
import shlex
from pathlib import Path

import pytest

CATCHES = """
#include <rondo/solver.hpp>
int main() {
  try {
    const rondo::Team team({.devices = -1});
  } catch (const rondo::Error& error) {
    return error.kind() == rondo::ErrorKind::invalid_input ? 0 : 1;
  }
  return 1;
}
"""


def symbols(tree, *arguments):
    """Pairs of nm's letter and the symbol."""
    listed = tree.run("nm", "--defined-only", "--demangle", *arguments)
    return re.findall(r"^\w+ (\w) (.*)$", listed, re.MULTILINE)


def exported(tree):
    return {symbol for _, symbol in symbols(tree, "--dynamic", tree.lib / "librondo.so")}


def headers(tree):
    files = [tree.prefix / "include/rondo.h", *tree.prefix.glob("include/rondo/**/*.hpp")]
    return re.sub(r"//.*", "", "".join(file.read_text() for file in files))


def owner(symbol):
    """The function, or the outermost class of a member."""
    found = re.match(r"(?:[a-z ]+ for )?(?:rondo::(?:detail::)?|(?=rondo_))(\w+)", symbol)
    return found and found[1]


def test_only_what_the_headers_mark_is_exported(tree):
    text = headers(tree)
    marked = {
        *re.findall(r"(?:class|struct) RONDO_API (\w+)", text),
        *re.findall(r"RONDO_API [^;{(]*?(\w+)\(", text),
        *re.findall(r"\b(rondo_\w+)\(", text),
    }
    assert {"Error", "Solver"} <= {owner(symbol) for symbol in exported(tree)} <= marked


def test_nothing_public_lacks_the_mark(tree):
    """The other tests link the objects, and so would not notice."""
    objects = [
        Path(entry["directory"], words[words.index("-o") + 1])
        for entry in json.loads((tree.build / "compile_commands.json").read_text())
        if re.search(r"rondo_(runtime|solver)\.dir", entry["command"])
        for words in [shlex.split(entry["command"])]
    ]
    words = set(re.findall(r"\w+", headers(tree)))
    public = {
        symbol
        for letter, symbol in symbols(tree, *objects)
        if letter == "T" and not symbol.startswith("rondo::detail") and owner(symbol) in words
    }
    assert "rondo_solve" in public
    assert public <= exported(tree)


def test_a_program_that_is_linked_by_hand_catches_errors(tree, tmp_path):
    source = tmp_path / "catches.cpp"
    source.write_text(CATCHES)
    paths = [f"-I{tree.prefix}/include", f"-L{tree.lib}", f"-Wl,-rpath,{tree.lib}"]
    libraries = ["-lrondo_solver", "-lrondo_runtime"]
    compiler = [tree.cache["MPI_CXX_COMPILER"], "-std=c++20", "-fvisibility=hidden"]
    tree.run(*compiler, source, *paths, *libraries, "-o", tmp_path / "catches")
    tree.run(tmp_path / "catches")


def test_mumps_keeps_to_itself(tree, tmp_path):
    modules = list(tree.lib.glob("librondo_mumps*"))
    if not modules:
        pytest.skip("Rondo was built without MUMPS")
    assert [symbol for _, symbol in symbols(tree, "--dynamic", *modules)] == ["rondo_new_mumps"]
    assert not re.search(r" (mpi|mumps)", tree.run("nm", "--dynamic", *modules), re.IGNORECASE)
    paths = [f"-I{tree.prefix}/include", f"-L{tree.lib}", f"-Wl,-rpath,{tree.lib}"]
    source = Path(__file__).with_name("own_mumps.c")
    tree.run("mpicc", "-rdynamic", source, *paths, "-lrondo", "-o", tmp_path / "own")
    tree.run(tmp_path / "own")
