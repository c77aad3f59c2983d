"""Requirements, loops and subtests become the right cases."""

import unittest

from cases import cases_of, combinations, is_met

MACROS = frozenset({"PETSC_USE_REAL_DOUBLE", "PETSC_HAVE_MUMPS", "PETSC_USE_INFO"})


class Cases(unittest.TestCase):
    def test_requirements(self) -> None:
        for requirement in ("double", "!single", "!complex", "mumps", "defined(PETSC_USE_INFO)", "!defined(OTHER)"):
            self.assertTrue(is_met(requirement, MACROS), requirement)
        for requirement in ("!double", "complex", "cuda", "datafilespath", "!defined(PETSC_USE_INFO)"):
            self.assertFalse(is_met(requirement, MACROS), requirement)

    def test_loops_within_the_limit_are_complete(self) -> None:
        self.assertCountEqual(
            combinations("{{1 2}} -a {{x y}shared output}", 4), ["1 -a x", "1 -a y", "2 -a x", "2 -a y"]
        )
        self.assertEqual(combinations("1 -a", 4), ["1 -a"])

    def test_thinned_loops_all_move(self) -> None:
        self.assertEqual(combinations("{{1 2}} {{x y z}} {{a b c d e f}}", 3), ["1 y c", "2 z e", "1 x a"])

    def test_subtests_inherit(self) -> None:
        test = {
            "args": "-a 'b c'",
            "nsize": "2",
            "subtests": ["test0", "test1", "test2"],
            "test0": {"args": "-d"},
            "test1": {"requires": "cuda"},
            "test2": {"nsize": "3", "localrunfiles": "input"},
        }
        tests = {"depends": "more.c other.cu", "runex1_1": test, "runex1_2": {"TODO": "broken"}}
        cases = list(cases_of("mat/tests/ex1.c", tests, MACROS, 3))
        self.assertEqual(
            [(case.name, case.ranks, case.arguments, case.local_files) for case in cases],
            [("mat/tests/ex1_1+1", 2, ["-a", "b c", "-d"], []), ("mat/tests/ex1_1+2", 3, ["-a", "b c"], ["input"])],
        )
        self.assertEqual(cases[0].sources, ["mat/tests/ex1.c", "mat/tests/more.c"])
