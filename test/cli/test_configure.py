"""What CMake makes of a PETSc, a CUDA or a METIS. All are stand-ins that only describe themselves."""

import re
import shutil
import unittest

from harness import PETSC_DIR, ROOT, CliTest, run, transcript

DOUBLE, SHARED = "USE_REAL_DOUBLE", "USE_SHARED_LIBRARIES"
PETSCS = (
    ("3.17.5", (DOUBLE, SHARED), "3.17.5 is too old: .* 3.18 or later"),
    ("3.20.0", ("USE_REAL___FLOAT128", SHARED), "precision .*=single or double"),
    ("3.20.0", (DOUBLE,), "static .* --with-shared-libraries=1"),
    ("3.20.0", (DOUBLE, SHARED, "HAVE_MPIUNI"), "no MPI: .* --with-mpi=1"),
    ("3.20.0", (DOUBLE, SHARED, "HAVE_THREADSAFETY"), "thread-safe.* --with-threadsafety=0"),
    ("3.20.0", None, "no petscconf.h: install its development files"),
)


class Configure(CliTest):
    def petsc(self, version, macros):
        prefix = self.folder / "petsc"
        shutil.rmtree(prefix, ignore_errors=True)
        (prefix / "lib/pkgconfig").mkdir(parents=True)
        description = f"prefix={prefix}\nName: PETSc\nDescription: none\nVersion: {version}\nCflags: -I{prefix}\n"
        (prefix / "lib/pkgconfig/PETSc.pc").write_text(description)
        if macros:
            (prefix / "petscconf.h").write_text("".join(f"#define PETSC_{macro} 1\n" for macro in macros))
        return f"-DPETSC_DIR={prefix}"

    def refuses(self, cause, *arguments, env=None):
        # One folder spares finding the compilers again, but must forget the PETSc before.
        result = run("cmake", "-S", ROOT, "-B", self.folder / "build", "-U*PETSC*", *arguments, env=env)
        self.assertNotEqual(result.returncode, 0, transcript(result))
        self.assertEqual(result.stderr.count("CMake Error"), 1, transcript(result))
        message = " ".join(re.findall(r"^  (\S.*)", result.stderr.split("Call Stack")[0], re.MULTILINE))
        self.assertRegex(message, cause)
        self.assertNotIn(". ", message, "more than one sentence")

    def test_refusals(self):
        for version, macros, cause in PETSCS:
            with self.subTest(cause):
                self.refuses(cause, self.petsc(version, macros))
        with self.subTest("no PETSc"):
            self.refuses("name a built PETSc", f"-DPETSC_DIR={self.folder}")
            nowhere = {"PKG_CONFIG_LIBDIR": str(self.folder), "PKG_CONFIG_PATH": "", "CMAKE_PREFIX_PATH": ""}
            self.refuses("No PETSc was found: .* PETSC_DIR", "-DPETSC_DIR=", env=nowhere)
        with self.subTest("no glibc"):
            self.write("", "stdlib.h")
            headers = (f"-DCMAKE_REQUIRED_INCLUDES={self.folder}", "-UGRAFT_HAS_GLIBC")
            self.refuses("not glibc", *headers, f"-DPETSC_DIR={PETSC_DIR}")
        with self.subTest("old CUDA"):
            nvcc = self.write("#!/bin/sh\necho 'Cuda compilation tools, release 11.8, V11.8.89'\n", "nvcc")
            nvcc.chmod(0o755)
            self.refuses(
                "CUDA 11.8 is too old: .* 12 or 13",
                "-UCMAKE_REQUIRED_INCLUDES",
                "-UGRAFT_HAS_GLIBC",
                f"-DCMAKE_CUDA_COMPILER={nvcc}",
                f"-DPETSC_DIR={PETSC_DIR}",
            )

    def test_the_metis_beside_petsc_is_taken_if_it_loads_by_itself(self):
        for folder in ("include", "lib"):
            (self.folder / folder).mkdir()
        self.write("", "include/metis.h")
        project = f"cmake_minimum_required(VERSION 3.22)\nproject(probe C)\ninclude([[{ROOT}/cmake/metis.cmake]])\n"
        self.write(project, "CMakeLists.txt")
        library = self.folder / "lib/libmetis.so"
        for name, result, said in (("alone", "0", f"METIS: {library}"), ("needy", "helper()", "No METIS was found")):
            code = f"int helper(void);\nint METIS_ComputeVertexSeparator(void) {{ return {result}; }}\n"
            self.succeed("cc", "-shared", "-fPIC", self.write(code, "metis.c"), "-o", library)
            petsc = f"-DPETSC_INCLUDE_DIRS={self.folder / 'include'}"
            self.assertIn(said, self.succeed("cmake", "-S", self.folder, "-B", self.folder / name, petsc).stdout)


if __name__ == "__main__":
    unittest.main()
