"""Graft from an installed tree that has since been moved, and its refusal of a PETSc that it was not built for."""

import os
import shlex
import shutil
import tempfile
import unittest
from pathlib import Path

from harness import BIN, ROOT, CliTest, run, summary, transcript

BUILD = BIN.parent
CLIENT = """
#include <graft.h>
int main(int argc, char** argv) {
  Vec x;
  PetscReal norm;
  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(GraftRegister());
  PetscCall(VecCreate(PETSC_COMM_WORLD, &x));
  PetscCall(VecSetSizes(x, PETSC_DECIDE, 12));
  PetscCall(VecSetType(x, VECGRAFT));
  PetscCall(VecSet(x, 1));
  PetscCall(VecShift(x, 2));
  PetscCall(VecNorm(x, NORM_1, &norm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "norm: %d\\n", (int)norm));
  PetscCall(VecDestroy(&x));
  return PetscFinalize();
}
"""
PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(Client C)
find_package(Graft 0.1 REQUIRED)
add_executable(client client.c)
target_link_libraries(client Graft::graft)
"""


class Installed(CliTest):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.first, cls.prefix = (Path(folder.name).resolve() / name for name in ("first", "moved"))
        result = run("cmake", "--install", BUILD, "--prefix", cls.first)
        assert result.returncode == 0, transcript(result)
        cls.first.rename(cls.prefix)

    def check_client(self):
        result = self.succeed(self.folder / "client", "-graft_backend", "checked")
        self.assertEqual(summary(result)["norm"], "36")

    def test_solves_on_every_module_that_can_run(self):
        program = self.prefix / "libexec/graft/diffusion"
        stock = summary(self.succeed(program, "-n", 12, ranks=2))
        modules = {path.name for path in (BUILD / "lib").glob("libgraft*.so")}
        self.assertEqual({path.name for path in (self.prefix / "lib").glob("*.so")}, modules)
        for backend in ("checked", *(["kokkos"] if "libgraft_kokkos.so" in modules else [])):
            command = (self.prefix / "bin/graft-run", program, "-n", 12, "-graft_backend", backend, "-graft_view")
            result = self.succeed(*command, ranks=2)
            self.assertIn(backend, result.stdout)
            self.assertAlmostEqual(int(summary(result)["iterations"]), int(stock["iterations"]), delta=2)

    def test_serves_multigrid_and_lu(self):
        self.check_stand_ins(self.prefix / "bin/graft-run", self.prefix / "libexec/graft/diffusion")

    def test_nothing_leads_back_to_the_checkout(self):
        for path in (self.prefix / "lib").glob("*.so"):
            loaded = self.succeed("ldd", path).stdout
            self.assertNotIn("not found", loaded)
            self.assertNotIn(f"{BUILD}/lib/", loaded)
        for path in (*self.prefix.glob("lib/cmake/Graft/*"), self.prefix / "lib/pkgconfig/graft.pc"):
            for place in (f"{ROOT}/include", f"{BUILD}/lib/", str(self.first)):
                self.assertNotIn(place, path.read_text())

    def test_pkg_config(self):
        environment = {"PKG_CONFIG_PATH": str(self.prefix / "lib/pkgconfig")}
        flags = shlex.split(self.succeed("pkg-config", "--cflags", "--libs", "graft", env=environment).stdout)
        self.succeed(os.environ.get("CC") or "cc", self.write(CLIENT, "client.c"), *flags, "-o", self.folder / "client")
        self.check_client()

    def test_cmake_package(self):
        self.write(CLIENT, "client.c")
        self.write(PROJECT, "CMakeLists.txt")
        self.succeed("cmake", f"-DCMAKE_PREFIX_PATH={self.prefix}", ".", cwd=self.folder)
        self.succeed("cmake", "--build", self.folder)
        self.check_client()

    def test_tarball_holds_the_same_tree(self):
        self.succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "TGZ", "-B", self.folder)
        (archive,) = self.folder.glob("graft-*-petsc3.*.tar.gz")
        shutil.unpack_archive(archive, self.folder)
        unpacked = self.folder / archive.name.removesuffix(".tar.gz")
        names = [{path.relative_to(root) for path in root.rglob("*")} for root in (unpacked, self.prefix)]
        self.assertEqual(*names)


class AnotherPetsc(CliTest):
    def test_runs_on_the_host_after_one_message(self):
        preload = f"LD_PRELOAD={BUILD / 'test/cli/libother_version.so'}"
        result = self.succeed("env", preload, BIN / "graft-run", BIN / "habits", ranks=2)
        self.assertRegex(
            result.stderr, "\\AGraft: this library was built for PETSc .* runs on the host, without Graft.\n\\Z"
        )
        self.assertIn("solving took", result.stdout)

    def test_is_refused_where_the_device_is_required(self):
        for difference, words in (("version", None), ("debugging", "debugging"), ("device", "GPU support")):
            with self.subTest(difference):
                preload = {"LD_PRELOAD": str(BUILD / f"test/cli/libother_{difference}.so")}
                cause = "built for PETSc .* but the program runs PETSc .* rebuild Graft"
                result = self.refuse(cause, BIN / "graft-run", BIN / "diffusion", "-graft_require_device", env=preload)
                line = next(line for line in result.stderr.splitlines() if "built for" in line)
                if words:
                    self.assertEqual(line.split(" from /")[0].count(words), 1, line)


if __name__ == "__main__":
    unittest.main()
