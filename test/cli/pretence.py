"""Runs the program `machines` behind the launcher, on a machine that `checked` plays."""

import json

from harness import BIN, MPIRUN, CliTest

LIBRARIES = BIN.parent / "test/cli"
NAMED = "-mat_type aijgraft"


class PretendedMachine(CliTest):
    def launch(self, options, ranks=4, each=None, env=None):
        """Gives the report and what was said on stderr. `each` has further options and variables for each rank."""
        path = self.folder / "report.json"
        command = list(MPIRUN)
        for own in each or [""] * ranks:
            words = f"{options} {own}".split()
            variables = [word for word in words if "=" in word]
            program = [BIN / "graft-run", BIN / "machines", *(word for word in words if "=" not in word)]
            command += ["-n", 1, "env", *variables, *program, "-graft_backend", "checked", "-graft_report", path, ":"]
        result = self.succeed(*command[:-1], env=env)
        self.assertIn("right", result.stdout.splitlines())
        return json.loads(path.read_text()), result.stdout + result.stderr

    def check(self, options, devices, where="device", started=None, **keywords):
        with self.subTest(options=options, **keywords):
            report, said = self.launch(options, ranks=len(devices), **keywords)
            self.assertEqual((report["rank_devices"], report["solves"][0]["where"]), (devices, where))
            self.assertEqual(report["devices_started"], len(set(devices)) if started is None else started)
            return said
        return ""
