"""Nothing in a set-up or an iteration grows with the number of groups, but for reductions.

With the argument `table`, it prints the counts of docs/performance.md.
"""

import json
import re
import sys
import unittest

from harness import BIN, SINGLE, CliTest, run
from pretence import LIBRARIES

JACOBI, MULTIGRID = "-pc_type jacobi", "-pc_type graftamg"


def counts(options, groups, ranks_a_group=2, launched=True, size="-width 12 -depth 12 -planes 6"):
    """The most that any rank has called, and the iterations. Collectives within a group do not count."""
    # A communicator of two leaders has no more ranks than a group has, so groups of two need three.
    above = ranks_a_group if groups > ranks_a_group else 1
    variables = (f"LD_PRELOAD={LIBRARIES / 'libcount_messages.so'}", f"COUNT_ABOVE={above}")
    own = f"-graft_backend checked -graft_checked_gpus 1 -graft_checked_nodes {groups}" if launched else ""
    program = (*([BIN / "graft-run"] if launched else []), BIN / "machines")
    words = f"{size} {options} {own} -ksp_converged_reason".split()
    result = run("env", *variables, *program, *words, ranks=groups * ranks_a_group, timeout=600)
    found = json.loads(re.findall(r"\{.*\}", result.stdout)[0])
    return {**found, "iterations": int(re.findall(r"iterations (\d+)", result.stdout)[0])}


def difference(more, fewer):
    return {key: more[key] - fewer[key] for key in more}


def iteration(options, groups, **keywords):
    """What the third iteration adds."""
    return difference(*(counts(f"{options} -ksp_max_it {most}", groups, **keywords) for most in (3, 2)))


def set_up(options, groups, **keywords):
    """What Graft adds to a stock run with Jacobi's preconditioner and no iteration."""
    stock = counts(f"{JACOBI} -ksp_max_it 0", groups, launched=False, **keywords)
    return difference(counts(f"{options} -ksp_max_it 0", groups, **keywords), stock)


def collectives(found):
    return {key: found[key] for key in ("reductions", "gathers", "all_to_alls", "others")}


class Scaling(CliTest):
    def test_an_iteration_calls_the_collectives_of_stock(self):
        for method in ("cg", "bicg", "gmres"):
            stock = collectives(iteration(f"-ksp_type {method} {JACOBI}", 3, launched=False))
            self.assertGreater(stock["reductions"], 0)
            others = {"cg": ("-pc_type sor -pc_sor_its 2", "-pc_type asm"), "bicg": (), "gmres": ("-pc_type bjacobi",)}
            for pc in (MULTIGRID, *others[method]):
                with self.subTest(method=method, pc=pc):
                    self.assertEqual(collectives(iteration(f"-ksp_type {method} {pc}", 3)), stock)
        self.assertEqual(iteration(MULTIGRID, 3, ranks_a_group=1)["reductions"], 3)

    def test_a_product_sends_its_halo_once(self):
        found = iteration(JACOBI, 3)
        self.assertEqual((found["messages"], found["bytes"] % (2 * 12 * 12)), (2, 0))

    def test_a_gathered_level_sends_nothing_to_the_ranks_that_have_left_it(self):
        few, many = (iteration(MULTIGRID, groups, ranks_a_group=1)["messages"] for groups in (4, 8))
        self.assertLessEqual(many - few, 4)

    def test_a_set_up_gathers_nothing(self):
        for options, ranks_a_group in ((MULTIGRID, 1), (MULTIGRID, 2), (JACOBI, 2)):
            found = set_up(options, 3, ranks_a_group=ranks_a_group)
            self.assertEqual((max(0, found["gathers"]), found["all_to_alls"]), (0, 0))

    @unittest.skipIf(SINGLE, "the tolerance is near rounding")
    def test_multigrid_takes_as_many_iterations_on_more_groups(self):
        few, many = (counts(MULTIGRID, groups, 1)["iterations"] for groups in (2, 8))
        self.assertLessEqual(many, few + 2)


def table():
    size = {"size": "-width 24 -depth 24 -planes 12"}
    for groups in (2, 8, 32):
        for name, options in (("Jacobi", JACOBI), ("graftamg", MULTIGRID)):
            print(
                groups, name, "set-up", set_up(options, groups, **size), "iteration", iteration(options, groups, **size)
            )
        print(groups, "graftamg takes", counts(MULTIGRID, groups, **size)["iterations"], flush=True)


if __name__ == "__main__":
    table() if sys.argv[1:] == ["table"] else unittest.main()
