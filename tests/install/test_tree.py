"""The installed files, and the Debian package of them."""

import re
import shutil

import pytest


def test_the_moved_tree_uses_its_own_versioned_library(tree):
    assert "librondo" not in tree.run("ldd", tree.prefix / "bin/rondo"), "it holds the runtime"
    header = tree.run("objdump", "-p", tree.lib / "librondo.so")
    assert re.search(r"SONAME +librondo\.so\.\d", header)
    if tree.has_fortran:
        loaded = tree.run("ldd", tree.lib / "librondo_fortran.so")
        assert re.search(r"librondo\.so\S+ => (\S+)", loaded)[1].startswith(str(tree.prefix))
    for file in [*tree.lib.glob("cmake/Rondo/*"), *tree.lib.glob("pkgconfig/*")]:
        for place in (tree.source, tree.build, tree.prefix.parent):
            assert f"{place}/" not in file.read_text(), file


def test_the_package_solves_and_names_what_it_needs(tree, tmp_path):
    if not shutil.which("dpkg-shlibdeps") or not shutil.which("file"):
        pytest.skip("cpack needs dpkg-dev and file")
    tree.run("cpack", "--config", tree.build / "CPackConfig.cmake", cwd=tmp_path)
    [package] = tmp_path.glob("rondo_*.deb")
    tree.run("dpkg-deb", "--extract", package, tmp_path / "root")
    assert "converged" in tree.run(tmp_path / "root/usr/bin/rondo", "solve", "--problem=poisson7:8")

    depends = tree.run("dpkg-deb", "--field", package, "Depends")
    if any(tree.lib.glob("librondo_mumps*")):
        job = "solve", "--problem=poisson7:8", "--precond=direct"
        assert "converged" in tree.run(tmp_path / "root/usr/bin/rondo", *job)
        assert "libgfortran" in depends
    assert "libstdc++6" in depends
    assert "libhwloc" in depends
    assert "rondo" not in depends
    if tree.cache["MPI_CXX_HEADER_DIR"].startswith("/usr/lib/"):
        assert re.search(r"lib(openmpi|mpich)-dev", depends)
    if tree.cache["Rondo_WITH_CUDA"] == "ON":
        assert "cudart" in tree.run("dpkg-deb", "--field", package, "Depends", "Recommends")
