"""graft-run: what it passes on, where it finds the library, and how it fails."""

import shutil
import unittest

from harness import BIN, CliTest, run, summary

LAUNCHER = BIN / "graft-run"
LIBRARY = BIN.parent / "lib/libgraft.so"
TYPES = "-graft_adopt 1 -graft_amg 1 -graft_assembly 1 -graft_direct 1 -graft_share 1"
SMALL = (BIN / "diffusion", "-n", 4, "-graft_backend", "checked", "-graft_view")


class Launcher(CliTest):
    def copy_to(self, name, with_library=True):
        prefix = self.folder / name
        (prefix / "bin").mkdir(parents=True)
        if with_library:
            shutil.copytree(LIBRARY.parent, prefix / "lib", ignore=shutil.ignore_patterns("*.a"))
        return shutil.copy(LAUNCHER, prefix / "bin")

    def assert_solves(self, where, *command, matrix="seqaij", **keywords):
        result = self.succeed(*command, **keywords)
        self.assertEqual(summary(result)["matrix"].split(",")[0], matrix)
        self.assertIn(f"iterations, {where}\n", result.stdout)
        return result

    def assert_fails(self, status, cause, *command, **keywords):
        result = run(*command, **keywords)
        self.assertEqual((result.returncode, result.stdout), (status, ""))
        self.assertIn(cause, result.stderr)

    def test_options_come_before_the_users(self):
        result = self.succeed(self.copy_to("p"), "printenv", "PETSC_OPTIONS", env={"PETSC_OPTIONS": '-x "a b"'})
        self.assertEqual(result.stdout, f'-dll_append {self.folder}/p/lib/libgraft.so {TYPES} -x "a b"\n')

    def test_arguments_and_status_pass_unchanged(self):
        arguments = ["a b", "", "$HOME;*", "--help"]
        result = run(LAUNCHER, "--", "sh", "-c", 'printf "%s\\n" "$@"; exit 7', "sh", *arguments)
        self.assertEqual((result.returncode, result.stdout.splitlines()), (7, arguments))

    def test_moved_to_a_path_with_spaces_and_linked(self):
        link = self.folder / "link"
        link.symlink_to(self.copy_to("my 'own' graft.so.d"))
        self.assertIn(f"{self.folder}/my 'own'", self.succeed(link, "printenv", "PETSC_OPTIONS").stdout)
        self.assert_solves("on the device", link, *SMALL)

    def test_users_types_win(self):
        self.assert_solves("on the device", LAUNCHER, *SMALL, env={"PETSC_OPTIONS": "-mat_type aij"})
        self.assert_solves("on the device", LAUNCHER, *SMALL, "-mat_type", "aij")
        self.assert_solves("on the device", LAUNCHER, *SMALL, "-dm_mat_type", "aij")
        self.assert_solves("on the device", LAUNCHER, *SMALL, "-mat_type", "aijgraft", matrix="seqaijgraft")

    def test_users_library_is_loaded_too(self):
        # Any shared library will do, so take one that this process has loaded.
        with open("/proc/self/maps") as maps:
            other = next(line.split()[-1] for line in maps if "/libm.so" in line or "/libm-" in line)
        option = f"-dll_append {other}"
        (self.folder / "rc").mkdir()
        self.write(option + "\n", "rc/.petscrc")
        ways = {
            "environment": ((), {"env": {"PETSC_OPTIONS": option}}),
            "command line": (option.split(), {}),
            "prepended": (("-dll_prepend", other), {}),
            "options file": (("-options_file", self.write(option + "\n", "options")), {}),
            "petscrc": ((), {"cwd": self.folder / "rc"}),
        }
        for way, (arguments, keywords) in ways.items():
            with self.subTest(way):
                result = self.assert_solves("on the device", LAUNCHER, *SMALL, "-dll_view", *arguments, **keywords)
                self.assertIn("/libm", result.stdout + result.stderr)

    def test_launcher_within_launcher(self):
        self.assert_solves("on the device", LAUNCHER, LAUNCHER, *SMALL)

    def test_help(self):
        self.assertIn("Usage: graft-run PROGRAM", self.succeed(LAUNCHER, "--help").stdout)

    def test_bad_commands(self):
        self.assert_fails(125, "no program given", LAUNCHER)
        self.assert_fails(125, "options go after it", LAUNCHER, "-graft_view", "true")
        self.assert_fails(125, "to either list", LAUNCHER, "true", "-dll_append", "a", "-dll_prepend", "b")
        self.assert_fails(127, "cannot run ./absent: No such file", LAUNCHER, "./absent")
        self.assert_fails(126, "Permission denied", LAUNCHER, self.write("text", "plain"))
        self.write("#!/bin/sh\n", "local-app").chmod(0o755)
        self.assert_fails(127, "write ./local-app", LAUNCHER, "local-app", cwd=self.folder)

    def test_bad_installations(self):
        self.assert_fails(125, f"cannot read {self.folder}/p/lib/libgraft.so", self.copy_to("p", False), "true")
        self.assert_fails(125, "no comma", self.copy_to("a,b"), "true")


if __name__ == "__main__":
    unittest.main()
