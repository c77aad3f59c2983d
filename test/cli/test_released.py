"""What programs may rely on: the options, names, calls and report keys. CHANGELOG.md tells of each removal."""

import re
import unittest

from harness import BIN, ROOT, CliTest

# With a value that changes nothing for this program.
OPTIONS = {
    "-graft_backend": "checked",
    "-graft_device": 0,
    "-graft_fuse": 1,
    "-graft_gpu_aware_mpi": "auto",
    "-graft_memory_limit": "8e9",
    "-graft_adopt": 1,
    "-graft_adopt_rows": 0,
    "-graft_amg": 1,
    "-graft_amg_rows": 20000,
    "-graft_assembly": 1,
    "-graft_direct": 1,
    "-graft_share": 1,
    "-graft_ranks_per_device": 0,
    "-graft_if_faster": 0,
    "-graft_precision": "full",
    "-graft_redirects": 1,
    "-graft_strict": 1,
    "-graft_require_device": 1,
    "-graft_view": 1,
    "-graft_fault": 1000000,
    "-graft_fault_length": 1,
    "-mat_graft_format": "auto",
}
NAMES = {
    "VECGRAFT": '"graft"',
    "VECSEQGRAFT": '"seqgraft"',
    "VECMPIGRAFT": '"mpigraft"',
    "MATAIJGRAFT": '"aijgraft"',
    "MATSEQAIJGRAFT": '"seqaijgraft"',
    "MATMPIAIJGRAFT": '"mpiaijgraft"',
    "MATDENSEGRAFT": '"densegraft"',
    "MATSEQDENSEGRAFT": '"seqdensegraft"',
    "MATMPIDENSEGRAFT": '"mpidensegraft"',
    "MATSOLVERGRAFT": '"graft"',
    "PCGRAFTAMG": '"graftamg"',
    "MATORDERINGMULTICOLOR": '"multicolor"',
    "MATORDERINGGRAFTND": '"graftnd"',
    "GRAFT_ALL_RANKS": "(-1)",
}
CALLS = {
    "GraftRegister": "void",
    "GraftGetBackend": "const char**",
    "GraftSynchronize": "void",
    "GraftSynchronizeAllStreams": "void",
    "GraftGetDevice": "int*",
    "GraftGetReport": "const char**",
    "GraftVecPlaceDeviceArray": "Vec, PetscScalar*",
    "GraftVecResetDeviceArray": "Vec",
    "GraftGetCounters": "GraftCounters*",
    "GraftMatGetFormat": "Mat, const char**, PetscReal*",
    "GraftMatGather": "Mat, PetscMPIInt, Mat*",
    "GraftVecGather": "Vec, PetscMPIInt, Vec*",
    "GraftGetStream": "void**",
    "GraftVecGetDeviceArray": "Vec, PetscScalar**",
    "GraftVecGetDeviceArrayWrite": "Vec, PetscScalar**",
    "GraftVecRestoreDeviceArray": "Vec, PetscScalar**",
    "GraftVecGetDeviceArrayRead": "Vec, const PetscScalar**",
    "GraftVecRestoreDeviceArrayRead": "Vec, const PetscScalar**",
}
COUNTERS = "bytes_to_device bytes_to_host kernel_launches host_waits host_fallbacks device_bytes peak_device_bytes"
KEYS = {
    None: "backend device ranks bytes_to_device bytes_to_host kernel_launches host_waits peak_device_bytes evictions "
    "devices_started redirects solves operators fallbacks solver_share device_share seconds "
    "solver_seconds startup_seconds setup_seconds transfer_seconds advice",
    "solves": "prefix ksp pc matrix rows where reason reason_code solves iterations served_by seconds",
    "operators": "rows columns nonzeros format bytes builds refills",
    "fallbacks": "operation count bytes hint",
}
PROGRAM = (BIN / "graft-run", BIN / "diffusion", "-n", 6)


class Released(CliTest):
    def test_options_are_taken(self):
        options = [word for pair in {**OPTIONS, "-graft_report": "report.json"}.items() for word in pair]
        self.assertIn("There are no unused options", self.succeed(*PROGRAM, *options, "-options_left").stdout)

    def test_the_header_keeps_its_names_and_signatures(self):
        header = (ROOT / "include/graft.h").read_text()
        self.assertLessEqual(NAMES.items(), dict(re.findall(r"^#define (\w+) (\S+)$", header, re.MULTILINE)).items())
        self.assertEqual(re.findall(r"PetscInt64 (\w+);", header), COUNTERS.split())
        declared = re.findall(r"PETSC_EXTERN PetscErrorCode (\w+)\((.*)\);", header)
        self.assertLessEqual(
            CALLS.items(), {name: re.sub(r" \w+(?=,|$)", "", taken) for name, taken in declared}.items()
        )

    def test_the_libraries_define_the_calls(self):
        for library in ("libgraft.so", "libgraft_plugin.so"):
            symbols = self.succeed("nm", "--dynamic", "--defined-only", BIN.parent / "lib" / library).stdout.split()
            self.assertLessEqual(set(CALLS), set(symbols))

    def test_the_report_keeps_its_keys(self):
        types = ("-mat_type", "aijgraft", "-pc_type", "lu", "-graft_direct", 0)
        report, _ = self.reported(*PROGRAM, *types, "-graft_backend", "checked")
        for part, keys in KEYS.items():
            self.assertLessEqual(set(keys.split()), set(report[part][0] if part else report))


if __name__ == "__main__":
    unittest.main()
