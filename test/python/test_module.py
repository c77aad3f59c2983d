"""petsc_graft in an interpreter whose PETSc has started, on the back end that GRAFT_TEST_BACKEND names.

On cuda it shares arrays with each of CuPy, PyTorch and JAX that is installed, and on host with NumPy.
"""

import gc
import importlib.util
import os
import re
import types
import unittest

import numpy
import petsc_graft
from petsc4py import PETSc

BACKEND = os.environ.get("GRAFT_TEST_BACKEND", "host")
ROWS = 1 << 20 if BACKEND == "cuda" else 50


def diagonal(values):
    places = numpy.arange(len(values) + 1, dtype=PETSc.IntType)
    return PETSc.Mat().createAIJWithArrays(len(values), (places, places[:-1], values))


def solver(matrix, prefix=""):
    ksp = PETSc.KSP().create()
    ksp.setOptionsPrefix(prefix)
    ksp.setOperators(matrix)
    ksp.getPC().setType("none")
    return ksp


def vector(value):
    vec = PETSc.Vec().create()
    vec.setSizes(ROWS)
    vec.setType("graft")
    vec.set(value)
    return vec


def moved():
    report = petsc_graft.report()
    return report["bytes_to_device"] + report["bytes_to_host"]


def needs(module):
    return unittest.skipUnless(BACKEND == "cuda" and importlib.util.find_spec(module), f"it needs cuda and {module}")


def setUpModule():
    global EARLY_VALUES, EARLY_MATRIX, EARLY_SOLVER
    EARLY_VALUES = numpy.full(ROWS, 2, dtype=PETSc.ScalarType)
    EARLY_MATRIX = diagonal(EARLY_VALUES)
    EARLY_SOLVER = solver(EARLY_MATRIX, "old_")
    EARLY_SOLVER.getPC().setType("jacobi")
    if importlib.util.find_spec("slepc4py"):
        importlib.import_module("slepc4py.SLEPc")
    case = unittest.TestCase()
    case.assertRaisesRegex(RuntimeError, "not enabled", petsc_graft.report)
    with case.assertRaisesRegex(RuntimeError, "unknown -graft_backend"):
        petsc_graft.enable("-graft_backend none")
    petsc_graft.enable(f"-graft_backend {BACKEND} -graft_if_faster 0 -graft_adopt_rows 0")


@unittest.skipIf(BACKEND == "host", "it adopts no solve")
class Solves(unittest.TestCase):
    def solve_named(self, prefix):
        return next(solve for solve in petsc_graft.report()["solves"] if solve["prefix"] == prefix)

    def test_a_matrix_from_before_follows_its_array(self):
        ksp, (x, b) = solver(EARLY_MATRIX, "early_"), EARLY_MATRIX.createVecs()
        b.set(8)
        for count, value in enumerate((2, 4), 1):
            EARLY_VALUES[:] = value
            ksp.solve(b, x)
            numpy.testing.assert_allclose(x.getArray(), 8 / value, rtol=1e-5)
            self.assertEqual(self.solve_named("early_")["solves"], count)
        self.assertEqual(self.solve_named("early_")["where"], "device")

    def test_a_monitor_that_reads_the_norm_moves_no_vector(self):
        matrix = diagonal(numpy.linspace(1, 1000, ROWS).astype(PETSc.ScalarType))
        ksp, (x, b), norms = solver(matrix, "watched_"), matrix.createVecs(), []
        b.array[:] = 1
        ksp.setType("cg")
        ksp.setMonitor(lambda _ksp, _iteration, norm: norms.append(norm))
        costs = []
        for iterations in (2, 2, 12):
            ksp.setTolerances(rtol=0, max_it=iterations)
            before = moved()
            ksp.solve(b, x)
            costs.append(moved() - before)
        self.assertEqual(len(norms), 19)
        self.assertLess(costs[2] - costs[1], ROWS * numpy.dtype(PETSc.ScalarType).itemsize)

    def test_a_preconditioner_from_before_stays_on_the_host(self):
        x, b = EARLY_MATRIX.createVecs()
        b.set(1)
        EARLY_SOLVER.solve(b, x)
        self.assertIn("before Graft was enabled", self.solve_named("old_")["reason"])

    @unittest.skipUnless(importlib.util.find_spec("slepc4py"), "it needs slepc4py")
    def test_slepc_from_before(self):
        from slepc4py import SLEPc

        values = numpy.linspace(1, 2, ROWS).astype(PETSc.ScalarType)
        values[7] = 5
        eps = SLEPc.EPS().create()
        eps.setOptionsPrefix("modes_")
        eps.setOperators(diagonal(values))
        eps.solve()
        self.assertAlmostEqual(eps.getEigenvalue(0).real, 5, delta=1e-4)
        self.assertEqual(self.solve_named("modes_")["where"], "device")

    def test_a_notebook_gets_tables_in_which_names_stay_text(self):
        solver(EARLY_MATRIX, "<b>&_").solve(vector(1), vector(0))
        report = petsc_graft.report()
        self.assertIsInstance(report, dict)
        self.assertIn(">&lt;b&gt;&amp;_</td>", report._repr_html_())
        self.assertIn(f"{report['solver_share']:.0%} of the run", report._repr_html_())
        widths = map(float, re.findall(r'<div title="[^"]*" style="width: ([\d.]+)%', report._repr_html_()))
        self.assertAlmostEqual(sum(widths), 100, delta=0.2)


class Arrays(unittest.TestCase):
    def test_only_grafts_vectors_and_back_ends_share(self):
        with self.assertRaisesRegex(TypeError, "setType"), petsc_graft.device_array(PETSc.Vec().createSeq(3)):
            pass
        if BACKEND == "checked":
            with self.assertRaisesRegex(BufferError, "this is checked"), petsc_graft.device_array(vector(1)):
                pass

    @unittest.skipUnless(BACKEND == "host", "NumPy's arrays are the host's")
    def test_numpy_reads_a_vector_and_keeps_its_memory(self):
        vec = vector(3)
        with petsc_graft.device_array(vec, readonly=True) as array:
            seen = numpy.from_dlpack(array)
            array.__dlpack__()
            self.assertRaises(BufferError, array.__dlpack__, copy=True)
        self.assertRaisesRegex(BufferError, "has ended", numpy.from_dlpack, array)
        self.assertTrue(numpy.shares_memory(seen, vec.getArray(readonly=True)))
        numpy.testing.assert_array_equal(seen, numpy.full(ROWS, 3))
        for is_held in (True, False):
            with petsc_graft.device_array(vector(0)):
                self.assertEqual(vec.getRefCount(), 2 if is_held else 1)
            seen = None
            gc.collect()

    @unittest.skipUnless(BACKEND == "host", "NumPy's arrays are the host's")
    def test_a_tensor_that_goes_while_an_exception_is_in_flight_leaves_that_alone(self):
        with petsc_graft.device_array(vector(1)) as array, self.assertRaises(IndexError):
            numpy.from_dlpack(array)[ROWS]

    @unittest.skipUnless(BACKEND == "host", "it needs a back end that shares")
    def test_an_array_in_other_memory_is_told_where_it_is(self):
        for kind, place in ((2, "on GPU 0"), (3, "pinned memory"), (13, "managed memory")):
            array = types.SimpleNamespace(__dlpack_device__=lambda kind=kind: (kind, 0))
            with self.assertRaisesRegex(ValueError, f"{place}, but Graft works on the CPU"):
                petsc_graft.placed_array(vector(1), array).__enter__()

    @unittest.skipUnless(BACKEND == "host", "NumPy's arrays are the host's")
    def test_a_vector_works_in_numpys_array(self):
        vec, array = vector(1), numpy.full((5, ROWS // 5), 2, dtype=PETSc.ScalarType)
        self.assertEqual(vec.norm(PETSc.NormType.N1), ROWS)
        with petsc_graft.placed_array(vec, array):
            vec.scale(3)
            self.assertEqual(vec.norm(PETSc.NormType.N1), 6 * ROWS)
        self.assertEqual((array.sum(), vec.norm(PETSc.NormType.N1)), (6 * ROWS, ROWS))
        for wrong, cause in (
            (array.T, "contiguous"),
            (array[1:], "has 40 entries"),
            (array.real.astype(int), "must be"),
        ):
            with self.assertRaisesRegex((TypeError, ValueError), cause), petsc_graft.placed_array(vec, wrong):
                pass

    def check_round_trip(self, from_dlpack, full, delay):
        """`delay` keeps the library's stream busy, so that Graft would overtake it if it did not wait."""
        vec, matrix = vector(1), diagonal(numpy.full(ROWS, 2, dtype=PETSc.ScalarType))
        ksp, x = solver(matrix), vector(0)
        ksp.solve(vec, x)
        before = moved()
        for _ in range(200):
            vec.shift(1)
        with petsc_graft.device_array(vec) as array:
            tensor = from_dlpack(array)
            self.assertEqual(float(tensor[-1].real), 201)
            delay()
            tensor *= 2
        self.assertEqual(vec.sum(), 402 * ROWS)
        load, solution = full(0), full(0)
        delay()
        load += 8
        with petsc_graft.placed_array(vec, load), petsc_graft.placed_array(x, solution):
            ksp.solve(vec, x)
        self.assertLess(float(abs(solution - 4).max()), 1e-5)
        self.assertLess(moved() - before, ROWS)

    @needs("torch")
    def test_pytorch(self):
        import torch

        def full(value):
            return torch.from_numpy(numpy.full(ROWS, value, dtype=PETSc.ScalarType)).cuda()

        with torch.cuda.stream(torch.cuda.Stream()):
            self.check_round_trip(torch.from_dlpack, full, lambda: torch.cuda._sleep(200_000_000))
        with self.assertRaisesRegex(ValueError, "on the CPU"), petsc_graft.placed_array(vector(0), full(0).cpu()):
            pass

    @needs("cupy")
    def test_cupy(self):
        import cupy

        spin = cupy.RawKernel(
            'extern "C" __global__ void spin() { for (auto t = clock64(); clock64() - t < 200000000;); }', "spin"
        )
        with cupy.cuda.Stream(non_blocking=True):
            self.check_round_trip(
                cupy.from_dlpack, lambda value: cupy.full(ROWS, value, PETSc.ScalarType), lambda: spin((1,), (1,), ())
            )

    @needs("jax")
    def test_jax(self):
        import jax

        jax.config.update("jax_enable_x64", True)
        vec, total = vector(3), vector(1)
        before = moved()
        with petsc_graft.device_array(vec, readonly=True) as array:
            squares = jax.numpy.from_dlpack(array) ** 2
        with petsc_graft.placed_array(vec, squares):
            total.axpy(1, vec)
        self.assertEqual(total.sum(), 10 * ROWS)
        self.assertLess(moved() - before, ROWS)


if __name__ == "__main__":
    unittest.main()
