"""The Matrix Market reader: each good file gives exactly its matrix, and each bad one its cause and line."""

import bz2
import gzip
import random
import unittest

from harness import BIN, COMPLEX, CliTest

GENERAL = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = GENERAL + "2 2 3\n1 1 4.5\n2 1 -0.25\n2 2 300\n"
CLEAN_MATRIX = {(1, 1): 4.5, (2, 1): -0.25, (2, 2): 300}


def file_of(kind, *lines):
    return "\n".join((f"%%MatrixMarket matrix {kind}", *lines, ""))


SPELLINGS = {
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n") + "\x1a",
    "CR, no final newline": CLEAN.replace("\n", "\r").rstrip(),
    "UTF-16": ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode("utf-16-le"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "upper case and odd blanks": CLEAN.upper().replace(" ", "\t\u00a0 ").replace("\n", " \n  "),
    "comments": b"\n% first\n"
    + CLEAN.replace("\n", "\n\n% caf\xe9\xc2\n").replace("4.5", "4.5 %" + "x" * 5000).encode("latin-1"),
    "numbers": GENERAL + "2.0 2 3\n+1 01 .45D+01\n2.000e+00 1 -25.d-2\n2 2 +3E2\n",
    "repeats in any order": GENERAL + "2 2 5\n2 2 100\n1 1 4.5\n2 2 250\n2 1 -0.25\n2 2 -50\n",
    "array": file_of("array real general", "2 2", "4.5", "-0.25", "0", "300"),
}

KINDS = {
    file_of("coordinate integer symmetric", "2 2 2", "1 1 4", "2 1 -3"): {(1, 1): 4, (2, 1): -3, (1, 2): -3},
    file_of("coordinate real hermitian", "2 2 2", "1 1 4", "1 2 -3"): {(1, 1): 4, (2, 1): -3, (1, 2): -3},
    file_of("coordinate real skew-symmetric", "2 2 1", "2 1 7"): {(2, 1): 7, (1, 2): -7},
    file_of("coordinate pattern symmetric", "2 2 2", "2 1", "2 2"): {(2, 1): 1, (1, 2): 1, (2, 2): 1},
    file_of("array real symmetric", "2 2", "1", "2", "3"): {(1, 1): 1, (2, 1): 2, (1, 2): 2, (2, 2): 3},
    file_of("array real skew-symmetric", "3 3", "1", "0", "3"): {(2, 1): 1, (1, 2): -1, (3, 2): 3, (2, 3): -3},
}

# The file, the line, and a pattern for the cause.
BAD = [
    ("2 2 1\n1 1 1\n", 1, "no Matrix Market banner"),
    (file_of("coordinate real"), 1, "expected 5 fields"),
    (file_of("sparse real general"), 1, "format 'sparse'"),
    (file_of("coordinate rational general"), 1, "field 'rational'"),
    (file_of("coordinate real diagonal"), 1, "symmetry 'diagonal'"),
    (GENERAL + "% only this\n", 2, "ends before its size line"),
    (GENERAL + "2 3 3\n", 2, "2 x 3, but must be square"),
    (GENERAL + "0 0 0\n", 2, "nothing to solve"),
    (GENERAL + "2 2 -1\n", 2, "entry count -1 is negative"),
    (GENERAL + f"{10**30} {10**30} 1\n1 1 1\n", 2, "too large"),
    (GENERAL + "2000000000 2000000000 1\n1 1 1\n", 2, "cannot fill 2000000000 rows"),
    (GENERAL + "2000000000 2000000000 2000000000\n1 1 1\n", 3, "ends after 1 of its 2000000000 entries"),
    (file_of("array real general", "4000000000 4000000000"), 2, "too many"),
    (CLEAN.replace("\n", "\r\n")[:-6], 5, "expected 3 fields .* found 2"),
    (CLEAN + "1 2 1\n", 6, "more follows the 3 entries"),
    (CLEAN.replace("4.5", "4.5 1"), 3, "expected 3 fields .* found 4"),
    (CLEAN.replace("2 1 -", "2 0 -"), 4, "column 0 is outside 1 to 2"),
    (CLEAN.replace("2 1 -", "3 1 -"), 4, "row 3 is outside 1 to 2"),
    (CLEAN.replace("2 1 -", "1.5 1 -"), 4, "row '1.5' is not a whole number"),
    (CLEAN.replace("4.5", "4,5"), 3, "'4,5' .* decimal point"),
    (CLEAN.replace("4.5", "nan"), 3, "'nan' is not a finite number"),
    (CLEAN.replace("4.5", "4\0005"), 3, r"'4\?5' is not a finite number"),
    (CLEAN.replace("4.5", "1e999"), 3, "1e999 is too large"),
    (CLEAN.replace("4.5", "1" * 5000), 3, "longer than 1024"),
    (file_of("coordinate real symmetric", "2 2 2", "2 1 1", "1 2 1"), 4, "line 3 are on opposite sides"),
    (file_of("coordinate real skew-symmetric", "2 2 1", "1 1 1"), 3, "on its diagonal"),
]


class MatrixMarket(CliTest):
    def test_spellings_read_as_the_clean_file(self):
        for name, content in SPELLINGS.items():
            with self.subTest(name):
                self.assertEqual(self.matrix_in(self.write(content)), CLEAN_MATRIX)

    def test_kinds(self):
        for content, expected in KINDS.items():
            with self.subTest(content):
                self.assertEqual(self.matrix_in(self.write(content)), expected)

    def test_complex(self):
        path = self.write(file_of("coordinate complex hermitian", "2 2 2", "1 1 4 0", "2 1 1 -2"))
        if COMPLEX:
            self.assertEqual(self.matrix_in(path), {(1, 1): 4, (2, 1): 1 - 2j, (1, 2): 1 + 2j})
        else:
            self.refuse("line 1: the matrix is complex", BIN / "solve", path)

    def test_pipe(self):
        self.assertEqual(self.matrix_in("/dev/stdin", stdin=CLEAN), CLEAN_MATRIX)

    def test_more_ranks_than_rows(self):
        self.assertEqual(self.matrix_in(self.write(CLEAN), ranks=3), CLEAN_MATRIX)

    def test_random_entries_are_summed_on_any_ranks(self):
        generator = random.Random(1)
        entries = [
            (generator.randint(1, 40), generator.randint(1, 40), generator.randint(1, 99) / 8) for _ in range(3000)
        ]
        expected = {}
        for i, j, value in entries:
            expected[i, j] = expected.get((i, j), 0) + value
        path = self.write(GENERAL + "40 40 3000\n" + "".join(f"{i} {j} {value}\n" for i, j, value in entries))
        for ranks in (1, 3):
            self.assertEqual(self.matrix_in(path, ranks=ranks), expected)

    def test_bad_files(self):
        for content, line, cause in BAD:
            with self.subTest(cause):
                self.refuse(f"matrix, line {line}: .*{cause}", BIN / "solve", self.write(content), timeout=30)

    def test_files_with_no_lines(self):
        self.refuse("the file is empty", BIN / "solve", self.write(""))
        self.refuse("the file is empty", BIN / "solve", self.write(gzip.compress(b"")))

    def test_values_in_a_pattern_are_ignored_with_a_notice(self):
        path = self.write(file_of("coordinate pattern general", "2 2 2", "1 1 5", "2 2 7"))
        for ranks in (1, 3):
            self.assertEqual(self.matrix_in(path, ranks=ranks), {(1, 1): 1, (2, 2): 1})
            self.assertEqual(self.succeed(BIN / "solve", path, ranks=ranks).stderr.count("values were ignored"), 1)
        path = self.write(file_of("coordinate pattern general", "2 2 2", "1 1", "2 2"))
        self.assertNotIn("ignored", self.succeed(BIN / "solve", path).stderr)

    def test_compressed_files_read_as_plain_ones(self):
        # Comments that do not compress take it past one buffer.
        text = CLEAN.encode() + b"% " + random.Random(1).randbytes(200_000).hex().encode()
        for ending, compress in (("gz", gzip.compress), ("bz2", bz2.compress)):
            whole = compress(text)
            with self.subTest(ending):
                for content, ranks in ((whole, 1), (compress(text[:50]) + compress(text[50:]), 3)):
                    self.assertEqual(
                        self.matrix_in(self.write(content, f"a b.mtx.{ending}"), ranks=ranks), CLEAN_MATRIX
                    )
                wrong_sum = whole[:-5] + bytes([whole[-5] ^ 255, whole[-4] ^ 255]) + whole[-3:]
                for content in (whole[:-2], whole[:20], wrong_sum):
                    self.refuse("damaged, cut short", BIN / "solve", self.write(content))
                self.refuse(
                    "line 4: the column 0", BIN / "solve", self.write(compress(text.replace(b"2 1 -", b"2 0 -")))
                )
                self.refuse("unpack it", BIN / "solve", self.write(compress(bytes(16))))

    def test_all_ranks_fail_alike(self):
        path = self.write(CLEAN[:-8])
        self.refuse("line 4: the file ends after 2 of its 3 entries", BIN / "solve", path, ranks=3, timeout=30)


if __name__ == "__main__":
    unittest.main()
