"""The lint that keeps each folder from including those after it."""

import unittest

from harness import ROOT, CliTest, run

CHECK = ROOT / "scripts/check-layers.sh"


class Layers(CliTest):
    def test_each_rule_can_fail(self):
        faults = {
            "vec": ('#include "mat/types.hpp"', "vec includes a later layer"),
            "device": ('#include "../vec/types.hpp"', "device includes a later layer"),
            "sparse": ("#include <petscmat.h>", "sparse includes PETSc"),
            "precond": ("#include <mpi.h>", "precond includes PETSc or MPI"),
            "plan": ("#include <petscksp.h>", "plan includes PETSc or MPI"),
            "pc": ('#include "ksp/offload.hpp"', "pc includes a later layer"),
            "backend": ("return __ldg(x);", "read-only cache"),
            "comm": ("MPI_Comm_compare(a, b, &likeness);", "compares ranks slowly"),
            "other": ("", "no place among the layers"),
        }
        for folder, (line, complaint) in faults.items():
            with self.subTest(folder):
                (self.folder / folder / folder).mkdir(parents=True)
                self.write(line + "\n", f"{folder}/{folder}/file.cpp")
                result = run(CHECK, self.folder / folder)
                self.assertEqual(result.returncode, 1)
                self.assertIn(complaint, result.stdout)


if __name__ == "__main__":
    unittest.main()
