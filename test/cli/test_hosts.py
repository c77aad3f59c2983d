"""Two hosts in network namespaces of this test's own, with MPI over TCP between them."""

import json
import os
import shutil
import sys
import unittest

from harness import BIN, MPIRUN, SKIPPED, CliTest, run

ADDRESSES = ("10.77.0.1", "10.77.0.2")
NAMESPACES = [f"graft-{os.getpid()}-{host}" for host in "ab"]
# It stands in for ssh. Each host has a name, System V memory and a temporary folder of its own.
AGENT = f"""#!/bin/sh
shift
exec ip netns exec {NAMESPACES[1]} unshare --uts --ipc sh -c 'hostname second && TMPDIR=$(mktemp -d) sh -c "$1"' sh "$*"
"""


def connect():
    """Gives what has kept it from making the hosts, or nothing."""
    if not all(map(shutil.which, ("ip", "unshare", "hostname"))):
        return "it needs iproute2"
    if "Open" not in run(*MPIRUN, "--version").stdout:
        return "it needs Open MPI"
    commands = [f"netns add {name}" for name in NAMESPACES]
    commands.append(f"-n {NAMESPACES[0]} link add wire type veth peer name wire netns {NAMESPACES[1]}")
    for name, address in zip(NAMESPACES, ADDRESSES):
        steps = (f"address add {address}/24 dev wire", "link set wire up", "link set lo up")
        commands += [f"-n {name} {step}" for step in steps]
    for command in commands:
        if (result := run("ip", *command.split())).returncode != 0:
            return f"ip {command}: {result.stderr}"
    return ""


class Hosts(CliTest):
    def launch(self, options, gpus):
        agent, path = self.write(AGENT, "agent"), self.folder / "report.json"
        agent.chmod(0o700)
        command = ["ip", "netns", "exec", NAMESPACES[0], *MPIRUN, "--mca", "plm_rsh_agent", agent]
        command += ["--mca", "btl", "self,tcp", "--mca", "pml", "ob1", "--mca", "btl_tcp_if_include", "wire"]
        for address, count in zip(ADDRESSES, gpus):
            command += ["--host", f"{address}:3", "-n", 3, BIN / "graft-run", BIN / "machines", *options.split()]
            command += ["-graft_backend", "checked", "-graft_checked_gpus", count, "-graft_report", path, ":"]
        result = self.succeed(*command[:-1])
        self.assertEqual(result.stdout, "right\n")
        return json.loads(path.read_text()), result.stderr

    def test_groups_on_two_hosts_solve_together(self):
        for options in ("-pc_type asm", "-pc_type gamg -graft_amg_rows 0", "-mat_type aijgraft"):
            with self.subTest(options):
                report, _ = self.launch(options, (1, 2))
                self.assertEqual((report["rank_devices"], report["solves"][0]["where"]), ([0, 0, 0, 0, 0, 1], "device"))

    def test_a_host_without_gpus_is_named(self):
        report, said = self.launch("", (1, 0))
        self.assertEqual(report["rank_devices"], [0, 0, 0, -1, -1, -1])
        self.assertIn("rank 3 on second sees no GPU", said)


if __name__ == "__main__":
    try:
        if obstacle := connect():
            print(f"Skipped, since {obstacle}")
            sys.exit(SKIPPED)
        unittest.main()
    finally:
        for namespace in NAMESPACES if shutil.which("ip") else ():
            run("ip", "netns", "delete", namespace)
