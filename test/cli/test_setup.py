"""scripts/setup.sh, on a PATH of stand-ins that record what it would install."""

import shutil
import unittest

from harness import ROOT, CliTest, run

TOOLS = ("cc", "c++", "cmake", "mpirun", "python3", "pkg-config", "dpkg-query")
NO_PETSC = 'case "$2" in PETSc | petsc) exit 1 ;; esac'


class Setup(CliTest):
    def setUp(self):
        super().setUp()
        self.log = self.write("", "log")
        for tool in ("bash", "env", "grep", "sort", "tail"):
            (self.folder / tool).symlink_to(shutil.which(tool))
        for tool in TOOLS:
            self.stand_in(tool)
        self.stand_in("sudo", 'exec "$@"')
        self.stand_in("apt-get", f'echo "$*" >> "{self.log}"')

    def stand_in(self, name, body=""):
        self.write(f"#!/bin/sh\n{body}\n", name).chmod(0o755)

    def set_up(self, goal, petsc_dir=""):
        environment = {"PATH": str(self.folder), "PETSC_DIR": petsc_dir, "CC": "", "CXX": "", "PKG_CONFIG": ""}
        return run(ROOT / "scripts/setup.sh", goal, env=environment)

    def installed(self, *arguments):
        self.assertEqual(self.set_up(*arguments).returncode, 0)
        update, install = self.log.read_text().splitlines()
        self.assertIn("update", update)
        return [word for word in install.split()[1:] if not word.startswith(("-", "DPkg::"))]

    def test_nothing_missing_means_no_apt(self):
        self.assertEqual((self.set_up("demo").returncode, self.log.read_text()), (0, ""))

    def test_only_what_is_missing(self):
        self.stand_in("pkg-config", NO_PETSC)
        (self.folder / "cmake").unlink()
        self.assertEqual(self.installed("demo"), ["cmake", "libpetsc-real-dev"])

    def test_petsc_dir_is_trusted(self):
        self.stand_in("pkg-config", NO_PETSC)
        (self.folder / "c++").unlink()
        self.assertEqual(self.installed("demo", "/my/petsc"), ["g++"])

    def test_slepc_comes_only_with_debians_petsc(self):
        (self.folder / "cmake").unlink()
        for prefix, petsc_dir, wanted in (
            ("/usr/lib/petscdir/real", "", True),
            ("/usr/lib/petscdir/real", "/my/petsc", False),
            ("/my/petsc", "", False),
        ):
            with self.subTest(prefix=prefix, petsc_dir=petsc_dir):
                self.log.write_text("")
                self.stand_in("pkg-config", f'[ "$2" != slepc ] && echo {prefix}')
                self.assertEqual("libslepc-real-dev" in self.installed("demo", petsc_dir), wanted)

    def test_a_busy_apt_is_waited_for(self):
        (self.folder / "cmake").unlink()
        self.stand_in("apt-get", f'echo "$*" >> "{self.log}"; case "$*" in *Lock::Timeout*) ;; *) exit 100 ;; esac')
        self.assertEqual(self.installed("demo"), ["cmake"])

    def test_failure_names_the_packages(self):
        (self.folder / "cmake").unlink()
        self.stand_in("apt-get", "exit 100")
        failed = self.set_up("demo")
        (self.folder / "apt-get").unlink()
        for result, cause in ((failed, "apt-get install failed"), (self.set_up("demo"), "no apt-get")):
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr, f"equivalents: cmake\n.*{cause}")


if __name__ == "__main__":
    unittest.main()
