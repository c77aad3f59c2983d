#!/usr/bin/env python3
"""Writes a METIS graph's Laplacian plus a multiple of the identity as a symmetric Matrix Market file."""

from __future__ import annotations

import argparse
import math
import sys
from collections.abc import Iterable
from pathlib import Path

Edges = dict[int, int]  # neighbour, from 1, to weight


def parse_header(words: list[int]) -> tuple[int, int, int, bool]:
    """Returns the vertex and edge counts, how many numbers precede a vertex's edges, and whether edges have weights."""
    if not 2 <= len(words) <= 4 or min(words) < 0:
        raise ValueError("expected the header: vertices, edges, and optionally format and constraints")
    flags = f"{words[2] if len(words) > 2 else 0:03}"
    if len(flags) > 3 or set(flags) - set("01"):
        raise ValueError(f"the format {flags} is not three binary digits")
    constraints = max(words[3], 1) if len(words) > 3 else 1
    return words[0], words[1], int(flags[0]) + int(flags[1]) * constraints, flags[2] == "1"


def parse_edges(words: list[int], weighted: bool, vertex: int, vertices: int) -> Edges:
    if weighted and len(words) % 2:
        raise ValueError("the last neighbour has no weight")
    neighbours = words[::2] if weighted else words
    edges = dict(zip(neighbours, words[1::2])) if weighted else dict.fromkeys(neighbours, 1)
    if len(edges) < len(neighbours) or vertex in edges:
        raise ValueError("a neighbour is repeated, or is the vertex itself")
    if edges and not 1 <= min(edges) <= max(edges) <= vertices:
        raise ValueError(f"a neighbour is outside 1 to {vertices}")
    return edges


def read_graph(lines: Iterable[str]) -> list[Edges]:
    graph: list[Edges] = []
    header = None
    for number, line in enumerate(lines, 1):
        if line.lstrip().startswith("%"):
            continue
        try:
            words = list(map(int, line.split()))
            if header is None:
                header = parse_header(words) if words else None
            elif len(graph) < header[0]:  # here a blank line is a vertex with no edges
                graph.append(parse_edges(words[header[2] :], header[3], len(graph) + 1, header[0]))
            elif words:
                raise ValueError(f"more follows the {header[0]} vertices that the header declares")
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    if header is None:
        raise ValueError("the file has no header")
    check_graph(graph, header[0], header[1])
    return graph


def check_graph(graph: list[Edges], vertices: int, edge_count: int) -> None:
    if len(graph) < vertices:
        raise ValueError(f"the file ends after {len(graph)} of its {vertices} vertices")
    for vertex, edges in enumerate(graph, 1):
        for neighbour, weight in edges.items():
            if graph[neighbour - 1].get(vertex) != weight:
                raise ValueError(f"the edge from {vertex} to {neighbour} has no equal the other way")
    found = sum(map(len, graph)) // 2
    if found != edge_count:
        raise ValueError(f"the header declares {edge_count} edges, but there are {found}")


def laplacian(graph: list[Edges], shift: float) -> str:
    entries = []
    for row, edges in enumerate(graph, 1):
        entries += [f"{row} {column} {-weight}\n" for column, weight in edges.items() if column < row]
        entries.append(f"{row} {row} {sum(edges.values()) + shift!r}\n")
    banner = "%%MatrixMarket matrix coordinate real symmetric\n"
    return f"{banner}{len(graph)} {len(graph)} {len(entries)}\n{''.join(entries)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--shift", type=float, default=0.1, help="added to the diagonal (default: %(default)s)")
    arguments = parser.parse_args()
    if not math.isfinite(arguments.shift):
        parser.error("--shift must be finite")
    try:
        if arguments.output.exists() and arguments.output.samefile(arguments.graph):
            parser.error("the output would overwrite the graph")
        with arguments.graph.open(encoding="utf-8-sig", errors="replace") as lines:
            graph = read_graph(lines)
        arguments.output.write_text(laplacian(graph, arguments.shift))
    except OSError as error:
        sys.exit(f"{parser.prog}: {error}")
    except ValueError as error:
        sys.exit(f"{parser.prog}: {arguments.graph}: {error}")


if __name__ == "__main__":
    main()
