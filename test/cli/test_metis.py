"""The script that turns a METIS graph into a shifted Laplacian."""

import sys
import unittest

from harness import ROOT, CliTest, run

SCRIPT = (sys.executable, ROOT / "scripts/metis_to_mtx.py")


class Metis(CliTest):
    def laplacian(self, graph):
        output = self.folder / "out.mtx"
        self.succeed(*SCRIPT, self.write(graph), output, "--shift", 0.5)
        return self.matrix_in(output)

    def test_blank_line_is_a_lone_vertex(self):
        expected = {(1, 1): 1.5, (2, 2): 0.5, (3, 3): 1.5, (1, 3): -1, (3, 1): -1}
        self.assertEqual(self.laplacian("\ufeff% note\r\n3 1\r\n 3 \r\n\r\n% note\r\n1\r\n\r\n"), expected)

    def test_weights(self):
        expected = {(1, 1): 7.5, (2, 2): 7.5, (1, 2): -7, (2, 1): -7}
        self.assertEqual(self.laplacian("2 1 011 2\n9 9 2 7\n8 8 1 7"), expected)

    def test_bad_graphs_leave_the_output_alone(self):
        output = self.write("kept", "out.mtx")
        bad = {
            "": "no header",
            "2\n": "line 1: expected the header",
            "2 1\n2\nx\n": "line 3",
            "2 1\n3\n1\n": "line 2: a neighbour is outside 1 to 2",
            "2 1\n2\n": "ends after 1 of its 2",
            "2 1\n2\n\n": "no equal the other way",
            "2 2\n2\n1\n": "declares 2 edges",
        }
        for graph, cause in bad.items():
            with self.subTest(cause):
                result = run(*SCRIPT, self.write(graph), output)
                self.assertEqual((result.returncode, output.read_text()), (1, "kept"))
                self.assertIn(cause, result.stderr)


if __name__ == "__main__":
    unittest.main()
