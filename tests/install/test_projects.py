"""Other people's CMake projects."""

import json
import re

import pytest
from manual import blocks, write_program

FIND, FETCH = blocks("docs/install.md", "cmake")
LANGUAGES = {"c": "C", "cpp": "CXX", "f90": "Fortran"}


def write_project(tree, folder, suffix, lines):
    if suffix == "f90":
        if not tree.has_fortran:
            pytest.skip("no Fortran module was built")
        lines = lines.replace("Rondo::solver", "Rondo::fortran")
    (folder / "CMakeLists.txt").write_text(
        f"cmake_minimum_required(VERSION 3.25)\nproject(User LANGUAGES {LANGUAGES[suffix]})\n"
        f"add_executable(simulation {write_program(folder, suffix)})\n{lines}"
    )
    return folder / "build"


@pytest.mark.parametrize("suffix", LANGUAGES)
def test_a_project_of_one_language_needs_no_other_and_no_toolkit(tree, tmp_path, suffix):
    build = write_project(tree, tmp_path, suffix, FIND)
    others = {"C", "CXX", "Fortran", "CUDA"} - {LANGUAGES[suffix]}
    absent = [f"-DCMAKE_{language}_COMPILER=absent" for language in others]
    tree.configure(tmp_path, build, *absent, "-DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON")
    tree.run("cmake", "--build", build)
    tree.run(build / "simulation")


@pytest.mark.parametrize("suffix", ["c", "f90"])
def test_a_parent_project_gets_the_libraries_alone(tree, tmp_path, suffix):
    """It is only configured, from the checkout."""
    build = write_project(tree, tmp_path, suffix, FETCH)
    unneeded = ("Catch2", "CLI11", "Hwloc", "METIS", "ZLIB", "benchmark")
    tree.configure(
        tmp_path,
        build,
        "-DRONDO_URL=unused",
        f"-DFETCHCONTENT_SOURCE_DIR_RONDO={tree.source}",
        "-DRONDO_CUDA=OFF",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
        *(f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in unneeded),
    )
    folders = (build / "CMakeFiles/TargetDirectories.txt").read_text().splitlines()
    targets = {line.rsplit("/", 1)[1].removesuffix(".dir") for line in folders}
    libraries = {
        "rondo_runtime",
        "rondo_solver",
        "rondo_library",
        *targets & {"rondo_mumps"},
        *["rondo_fortran"] * (suffix == "f90"),
    }
    assert {name for name in targets if name.startswith(("rondo", "test-", "example"))} == libraries
    commands = json.loads((build / "compile_commands.json").read_text())
    [command] = [entry["command"] for entry in commands if "simulation.dir" in entry["command"]]
    seen = re.findall(rf"{re.escape(str(tree.source))}/(lib\S*)", command)
    assert seen == (["lib/include"] if suffix == "c" else [])


def test_the_installed_examples_build_and_pass(tree, tmp_path):
    """One of each language, and one of each library with kernels: nvcc is slow."""
    names = ["device_steps", "argmin", "rod_c"] + ["rod_fortran"] * tree.has_fortran
    tree.configure(tree.prefix / "share/rondo/apps/examples", tmp_path)
    tree.run("cmake", "--build", tmp_path, "--target", *(f"example-{name}" for name in names))
    output = tree.run("ctest", "--test-dir", tmp_path, "-R", rf"({'|'.join(names)})\.1")
    assert f"0 tests failed out of {len(names)}" in output
