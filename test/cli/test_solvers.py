"""The manual's table of KSP and PC types says what happens."""

import json
import re
import unittest

from harness import BACKENDS, BIN, COMPLEX, ROOT, SINGLE, CliTest

# These cannot solve a plain system: they need another kind of matrix, a mesh, callbacks, hardware or 2ⁿ ranks.
NOT_RUN = {
    *("ksp fetidp", "pc bddc", "pc nn", "pc exotic", "pc galerkin", "pc patch", "pc lmvm", "pc mpi", "pc python"),
    *("ksp eksm", "pc tfs", "pc pfmg", "pc syspfmg", "pc smg", "pc amgx", "pc bjkokkos", "pc h2opus"),
    *("pc chowiluviennacl", "pc rowscalingviennacl", "pc saviennacl"),
}
REAL_ONLY = {"ksp nash", "ksp stcg", "ksp gltr", "ksp qcg", "ksp ibcgs", "pc cholesky"}
OF_BLOCKS = {"ilu", "icc", "lu", "cholesky", "qr", "cp"}
OPTIONS = {
    "ksp qcg": "ksp_qcg_trustregionradius 1e4",
    "ksp pipelcg": "ksp_pipelcg_lmax 2",
    # In some releases it is an error for it to run out of iterations.
    "ksp tsirm": "ksp_rtol 0.9 pc_type ksp ksp_ksp_type gmres ksp_pc_type jacobi ksp_ksp_max_it 2",
    "pc mg": "pc_mg_levels 2",
    "pc telescope": "pc_telescope_reduction_factor {ranks} telescope_pc_type lu",
    "pc composite": "pc_composite_pcs jacobi,sor",
    "pc ksp": "ksp_type fgmres ksp_ksp_max_it 2",
    "pc lsc": "ksp_type fgmres pc_type fieldsplit pc_fieldsplit_type schur pc_fieldsplit_schur_precondition self "
    "fieldsplit_1_pc_type lsc fieldsplit_1_ksp_max_it 2 fieldsplit_0_ksp_type preonly "
    "fieldsplit_1_lsc_ksp_type preonly",
}


def read_table():
    """For each type, such as 'ksp cg': where it runs with a GPU for each rank, and where on ranks that share one."""
    rows = re.findall(r"^\| (KSP|PC) \| (.*?) \| (\w+) \| (\w+) \|", (ROOT / "docs/guide.md").read_text(), re.MULTILINE)
    return {f"{kind.lower()} {name}": places for kind, names, *places in rows for name in re.findall("`(.*?)`", names)}


def prefix_of(case):
    return case.replace(" ", "_") + "_"


def options_of(case, ranks):
    kind, name = case.split()
    chosen = {"ksp_type": name, "pc_type": "jacobi"} if kind == "ksp" else {"pc_type": name}
    if ranks > 1 and kind == "pc" and name in OF_BLOCKS:
        chosen = {"pc_type": "bjacobi", "sub_pc_type": name}
    words = OPTIONS.get(case, "").format(ranks=ranks).split()
    chosen.update(zip(words[::2], words[1::2]))
    return [word for option, value in chosen.items() for word in (f"-{prefix_of(case)}{option}", value)]


class Solvers(CliTest):
    def setUp(self):
        super().setUp()
        self.table = read_table()
        self.types = set(self.succeed(BIN / "solver_cases").stdout.splitlines())

    def norms(self, *command, ranks):
        # Deflation uses SuperLU_DIST, whose threads give wrong answers now and then if the BLAS is not thread-safe.
        printed = self.succeed(*command, ranks=ranks, env={"OMP_NUM_THREADS": "1"}).stdout
        return {prefix: float(norm) for prefix, norm in re.findall(r"^(\w+_) (\S+)$", printed, re.MULTILINE)}

    def test_the_table_has_every_type(self):
        self.assertEqual(self.types - set(self.table), set())
        self.assertEqual({place for case in NOT_RUN for place in self.table[case]}, {"host"})

    def check_column(self, column, ranks, *sharing):
        cases = sorted(self.types - NOT_RUN - (REAL_ONLY if COMPLEX else set()))
        command = [BIN / "solver_cases", "-cases", ",".join(map(prefix_of, cases))]
        command += [word for case in cases for word in options_of(case, ranks)]
        path = self.folder / "report.json"
        own = ("-graft_backend", BACKENDS[-1], "-graft_adopt_rows", 0, "-graft_strict", *sharing)
        own += ("-graft_amg", 0)
        stock = self.norms(*command, ranks=ranks)
        launched = self.norms(BIN / "graft-run", *command, *own, "-graft_report", path, ranks=ranks)
        solves = {solve["prefix"]: solve for solve in json.loads(path.read_text())["solves"]}
        for case in cases:
            with self.subTest(case):
                solve = solves[prefix_of(case)]
                place = {"device": "device", "left alone": "host"}.get(solve["where"])
                self.assertEqual(place, self.table[case][column], solve["reason"])
                norm = stock[prefix_of(case)]
                self.assertAlmostEqual(launched[prefix_of(case)], norm, delta=norm * (1e-2 if SINGLE else 1e-7))

    def test_one_rank(self):
        self.check_column(0, 1)

    def test_a_device_for_each_rank(self):
        self.check_column(0, 3, "-graft_share", 0)

    def test_ranks_that_share_a_device(self):
        self.check_column(1, 4, "-graft_ranks_per_device", 4)


if __name__ == "__main__":
    unittest.main()
