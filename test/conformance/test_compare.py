"""The comparer must catch a wrong result, and pass what only rounding has changed."""

import unittest

from compare import difference


def history(*norms: float) -> str:
    return "".join(f"{step:3} KSP Residual norm {norm:.12e} \n" for step, norm in enumerate(norms))


def factor(kind: str, package: str, nonzeros: int, storage: str) -> str:
    return f"type: {kind}\nrows=9\npackage used to perform factorization: {package}\nnonzeros={nonzeros}\n{storage}\n"


STOCK_FACTOR = factor("seqaij", "petsc", 33, "not using I-node routines")
SOLVE = (30.0, 2.0, 1e-2, 3e-4, 5e-6)

SAME = {
    "addresses": ("Vec_0x84000001_0", "Vec_0x55d3c0de_1"),
    "timings": ("Setup time = 1.3e-02 s", "Setup time = 0.4 s"),
    "factor": (STOCK_FACTOR, factor("seqaij", "petsc", 33, "")),
    "spacing": ("1.  2.\n\n3.", "1. 2.\n3.\n"),
    "rounding": ("0.3333333333333333", "0.3333333333333334"),
    "last place": ("1.23456", "1.23457"),
    "dropped zeros": ("1.2", "1.19999"),
    "zeros": ("0. 1.1e-16 0", "-0. -4.4e-15 2e-16"),
    "errors near zero": ("Norm of error 1.2e-15, Iterations 5", "Norm of error 3.9e-15, Iterations 5"),
    "counts": ("CONVERGED_RTOL iterations 10", "CONVERGED_RTOL iterations 12"),
    "error after one more iteration": ("Norm of error 4e-05 iterations 9", "Norm of error 9e-06 iterations 10"),
    "longer history": (history(*SOLVE) + "end", history(*SOLVE, 1e-6, 1e-7) + "end"),
    "drifting history": (history(*SOLVE), history(*SOLVE[:-1], 5.001e-6)),
    "short monitor": ("7 KSP Residual norm < 1.e-11", "7 KSP Residual norm 1.000e-11"),
}

DIFFERENT = {
    "entry": ("1.\n2.\n3.", "1.\n2.0001\n3."),
    "round entry": ("1.\n2.", "1.\n3."),
    "short entry": ("0.5", "0.6"),
    "ninth digit": ("1.2345678901234", "1.2345679901234"),
    "two in the last place": ("1.23456", "1.23458"),
    "small entry": ("0.", "1e-09"),
    "sign": ("2.5", "-2.5"),
    "order": ("1.\n2.", "2.\n1."),
    "index": ("row 1000000001: (0, 1.)", "row 1000000002: (0, 1.)"),
    "poison": ("2.5", "nan"),
    "infinity": ("2.5", "inf"),
    "missing line": ("1.\n2.", "1."),
    "extra line": ("done", "done\nError: MatMult() is wrong"),
    "no output": ("1.", ""),
    "other type": ("type: seqaij", "type: seqaijgraft"),
    "factor's size": (STOCK_FACTOR, factor("seqaij", "petsc", 34, "")),
    "factor's package": (STOCK_FACTOR, factor("seqaij", "graft", 33, "")),
    "reason": ("CONVERGED_RTOL iterations 10", "DIVERGED_ITS iterations 10"),
    "counts": ("CONVERGED_RTOL iterations 10", "CONVERGED_RTOL iterations 13"),
    "limit on iterations": ("maximum iterations=10", "maximum iterations=11"),
    "error": ("Norm of error 0.000156 iterations 6", "Norm of error 0.000158 iterations 6"),
    "error from zero": ("Norm of error 1e-15", "Norm of error 1e-09"),
    "error after one more iteration": ("Norm of error 4e-05 iterations 9", "Norm of error 0.04 iterations 10"),
    "residual": (history(*SOLVE), history(30.0, 2.0, 1.01e-2, 3e-4, 5e-6)),
    "last residual": (history(*SOLVE), history(*SOLVE[:-1], 6e-6)),
    "much longer history": (history(*SOLVE), history(*SOLVE, 1e-6, 1e-7, 1e-8)),
    "poison in an extra iteration": (history(*SOLVE), history(*SOLVE, float("nan"))),
    "missing solve": (history(*SOLVE) * 2, history(*SOLVE)),
    "result after a longer history": (history(*SOLVE) + "1.5", history(*SOLVE, 1e-6) + "1.6"),
}


class Comparer(unittest.TestCase):
    def test_passes_what_is_no_difference(self) -> None:
        for name, (plain, graft) in SAME.items():
            with self.subTest(name):
                self.assertIsNone(difference(plain, graft))
                self.assertIsNone(difference(graft, plain))

    def test_catches_wrong_results(self) -> None:
        for name, (plain, graft) in DIFFERENT.items():
            with self.subTest(name):
                self.assertIsNotNone(difference(plain, graft))
                self.assertIsNotNone(difference(graft, plain))

    def test_shows_the_first_lines_that_differ(self) -> None:
        self.assertEqual(difference("a\n1.\n2.", "a\n\n3.\n4."), "plain:2: 1.\ngraft:3: 3.")
