"""Reads the transcripts of random_program and finds where two of them part."""

import cmath
from dataclasses import dataclass, field
from itertools import zip_longest

# By so much may another method's residual or error exceed stock's, or the tolerance.
SMALL_FACTOR = 100


@dataclass
class Play:
    """One seed on one side: each rank's lines, split into fields, and why it stopped early, if it did."""

    ranks: list
    process_began_at: int
    failure: str = ""
    output: str = ""


@dataclass
class Difference:
    kind: str
    detail: str
    steps: list = field(default_factory=list)


def read(path):
    """Maps each seed to its lines. A crash may leave no file, or half a line."""
    seeds, lines = {}, []
    for line in path.read_text(errors="replace").split("\n")[:-1] if path.exists() else ():
        fields = line.split("\t")
        if fields[0] == "seed":
            lines = seeds[int(fields[1])] = []
        else:
            lines.append(fields)
    return seeds


def steps_in(lines):
    return [line[1] for line in lines if line[0] == "step"]


def number(line):
    return complex(float(line[2]), float(line[3]))


def agree(expected, found):
    if expected[0] == "value" and expected[:2] == found[:2]:
        return abs(number(expected) - number(found)) <= float(expected[4])
    if expected[0] == "bound" and expected[:2] == found[:2]:
        stock, tolerance = float(expected[2]), float(expected[3])
        has_failed = stock > max(0.01, SMALL_FACTOR * tolerance)
        return has_failed or float(found[2]) <= SMALL_FACTOR * max(stock, tolerance)
    return expected == found


def show(line):
    if line[0] != "value":
        return " ".join(line[1:]) or line[0]
    value = number(line)
    return f"{line[1]} {value if value.imag else value.real:.12g}"


def stopped(play, side):
    return Difference(f"{side}: {play.failure}", play.output, max(map(steps_in, play.ranks), key=len))


def fault_of_program(plain):
    """A seed that stock PETSc cannot play proves nothing, and is a fault of the test."""
    if plain.failure:
        return stopped(plain, "illegal program")
    for lines in plain.ranks:
        for index, line in enumerate(lines):
            if line[0] == "value" and not cmath.isfinite(number(line)):
                return Difference("illegal program: not finite", show(line), steps_in(lines[:index]))
    return None


def first_difference(plain, other, ignore_names):
    """The earliest difference on any rank, or None."""
    if fault := fault_of_program(plain):
        return fault
    differences = []
    for rank, sides in enumerate(zip(plain.ranks, other.ranks)):
        left, right = ([line for line in lines if not (ignore_names and line[0] == "name")] for lines in sides)
        for index, (expected, found) in enumerate(zip_longest(left, right, fillvalue=["nothing"])):
            if other.failure and index >= len(right):
                break
            if not agree(expected, found):
                same_observation = expected[:2] == found[:2]
                kind = f"{expected[0]}: {expected[1]}" if same_observation else "other calls of callbacks"
                detail = f"on rank {rank}, plain: {show(expected)}; other: {show(found)}"
                differences.append(Difference(kind, detail, steps_in(left[:index])))
                break
    if differences:
        return min(differences, key=lambda difference: len(difference.steps))
    return stopped(other, "stopped") if other.failure else None
