"""PETSc binary files: sound ones load, and damaged ones give their cause."""

import struct
import unittest

from harness import BIN, COMPLEX, SINGLE, CliTest, summary

MAT, VEC = 1211216, 1211214
EXPECTED = {(1, 1): 4, (1, 3): -1, (2, 2): 5, (3, 1): 2, (3, 3): 8}
SOLVE = BIN / "solve"


def scalars(*values):
    parts = [part for value in values for part in ((value, 0) if COMPLEX else (value,))]
    return struct.pack(f">{len(parts)}{'f' if SINGLE else 'd'}", *parts)


class PetscBinary(CliTest):
    def setUp(self):
        super().setUp()
        entries = "".join(f"{i} {j} {value}\n" for (i, j), value in EXPECTED.items())
        text = self.write("%%MatrixMarket matrix coordinate real general\n3 3 5\n" + entries)
        self.saved = self.folder / "saved.mtx"  # a misleading name, since content alone must decide
        self.succeed(SOLVE, text, "-matrix_view", f"binary:{self.saved}")
        self.integer = "q" if self.saved.read_bytes().startswith(bytes(4)) else "i"

    def integers(self, *values):
        return struct.pack(f">{len(values)}{self.integer}", *values)

    def matrix(self, header=(MAT, 3, 3, 5), lengths=(2, 1, 2), columns=(0, 2, 1, 0, 2), values=(4, -1, 5, 2, 8)):
        return self.integers(*header, *lengths, *columns) + scalars(*values)

    def test_petscs_own_file(self):
        self.assertEqual(self.saved.read_bytes(), self.matrix())
        for ranks in (1, 3):
            self.assertEqual(self.matrix_in(self.saved, ranks=ranks), EXPECTED)

    def test_right_hand_side(self):
        # The solution is (2, 3, 6), of norm 7.
        path = self.write(self.matrix() + self.integers(VEC, 3) + scalars(2, 15, 52))
        for ranks in (1, 3):
            self.assertAlmostEqual(float(summary(self.succeed(SOLVE, path, ranks=ranks))["solution norm"]), 7, places=3)

    def test_bad_files(self):
        good = self.matrix()
        other_width = struct.pack(">4i" if self.integer == "q" else ">4q", MAT, 3, 3, 5)
        bad = {
            "truncated in its header": good[:10],
            "truncated, or its values": good[:-1],
            "2000000000 rows and 5 nonzeros take": self.matrix(header=(MAT, 2 * 10**9, 2 * 10**9, 5)),
            "neither a PETSc binary": bytes(64),
            "starts with a vector": self.integers(VEC, 3) + scalars(1, 2, 3),
            "-bit indices, but this PETSc": other_width + good,
            "3 x 4, but must be square": self.matrix(header=(MAT, 3, 4, 5)),
            "not in the sparse format": self.matrix(header=(MAT, 3, 3, -1)),
            "row 1 has the impossible length -1": self.matrix(lengths=(3, -1, 3)),
            "add up to 4": self.matrix(lengths=(2, 1, 1)),
            "row 2 has the column 3": self.matrix(columns=(0, 2, 1, 0, 3)),
            "row 0 are not in increasing order": self.matrix(columns=(2, 0, 1, 0, 2)),
            "value 2 of the matrix is not a finite": self.matrix(values=(4, -1, float("inf"), 2, 8)),
            "after the matrix are no PETSc object": good + scalars(1, 2, 3, 4, 5),
            "right-hand side has 2 entries": good + self.integers(VEC, 2) + scalars(1, 2),
            "truncated in its right-hand side": good + self.integers(VEC, 3) + scalars(1, 2),
        }
        for cause, content in bad.items():
            with self.subTest(cause):
                self.refuse(cause, SOLVE, self.write(content), timeout=30)
        self.refuse("truncated", SOLVE, self.write(good[:-1]), ranks=3, timeout=30)
        self.refuse("rename the file", SOLVE, self.write(good, "plain.gz"))


if __name__ == "__main__":
    unittest.main()
