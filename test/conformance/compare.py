"""Compares a program's plain output with its output behind graft-run, as numbers where it holds numbers."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

RELATIVE = 1e-8  # between any two reals, beyond one unit in the last place printed
NOISE = 1e-11  # what rounding leaves of a zero, in problems whose data are of order one
NORM_RELATIVE = 1e-3  # between residuals or errors, which are small differences of large numbers
NORM_OF_FIRST = 1e-11  # between residuals, as a part of their solve's first
ITERATIONS = 2
NORM_FACTOR_PER_ITERATION = 10  # between errors printed beside unequal iteration counts

NUMBER = re.compile(r"(?<![\w.])[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
MONITOR = re.compile(r"(\d+) KSP .*norm", re.IGNORECASE)
NORM = re.compile(r"\b(?:error|resid|norm of)", re.IGNORECASE)
COUNT_BEFORE = re.compile(r"\b(?:iterations?|its)\b[ =:]*$", re.IGNORECASE)
COUNT_AFTER = re.compile(r" *iterations\b", re.IGNORECASE)
# The view of a factor on the device lacks the line on how the host stores it.
FACTOR_STORAGE = re.compile(
    r"(package used to perform factorization.*\n.*\n)(?:.*(?:I-node routines|block size is).*)?"
)
# Where graftlu has served, the fill and the view of the factor are its own.
FACTOR_VIEW = re.compile(r"^( *)factor fill ratio given .*\n(?:\1 .*\n| *\n)*", re.MULTILINE)
REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"0x[0-9a-f]+(?:_\d+)?", "ADDRESS"),
        (r"(?i)\b(time\b[a-z ()]*[=:]? *)[\d.]+(?:e[-+]?\d+)?", r"\1TIME"),
        (r"< ?1\.e-1[12]\b", "0."),  # how the short monitors write a small number
        (r"\s+", " "),
    )
]


@dataclass(frozen=True)
class Line:
    number: int
    text: str

    @property
    def words(self) -> list[str]:
        return [word.strip() for word in NUMBER.split(self.text)]

    @property
    def numbers(self) -> list[str]:
        return NUMBER.findall(self.text)

    @property
    def iteration(self) -> int | None:
        monitor = MONITOR.match(self.text)
        return int(monitor[1]) if monitor else None


def normalised(output: str) -> Iterator[Line]:
    for number, text in enumerate(FACTOR_STORAGE.sub(r"\1", output).splitlines(), 1):
        for pattern, replacement in REWRITES:
            text = pattern.sub(replacement, text)
        if text.strip():
            yield Line(number, text.strip())


def paragraphs(output: str) -> list[list[Line]]:
    """The lines one by one, but with the steps of a convergence history kept together."""
    result: list[list[Line]] = []
    for line in normalised(output):
        last = result[-1][-1].iteration if result else None
        if last is not None and line.iteration is not None and line.iteration in (last, last + 1) and line.iteration:
            result[-1].append(line)
        else:
            result.append([line])
    return result


def is_integer(token: str) -> bool:
    return token.lstrip("+-").isdigit()


def last_place(first: str, second: str) -> float:
    """%g drops trailing zeros, so a short number says nothing of its precision: take it as PETSc's usual six digits."""
    numbers = [number for number in (Decimal(first), Decimal(second)) if number]
    if not numbers:
        return 0
    printed = min(int(number.as_tuple().exponent) for number in numbers)
    padded = len({len(token.lower().partition("e")[0].partition(".")[2]) for token in (first, second)}) == 1
    digits = max(len(number.as_tuple().digits) for number in numbers)
    if not (padded and digits >= 4):
        printed = min(printed, max(number.adjusted() for number in numbers) - 5)
    return float(Decimal(10) ** printed)


def are_close(first: str, second: str, relative: float, absolute: float) -> bool:
    absolute += 1.01 * last_place(first, second)
    return math.isclose(float(first), float(second), rel_tol=relative, abs_tol=absolute)


def count_positions(line: Line) -> set[int]:
    return {
        position
        for position, match in enumerate(NUMBER.finditer(line.text))
        if is_integer(match[0])
        and (COUNT_BEFORE.search(line.text, 0, match.start()) or COUNT_AFTER.match(line.text, match.end()))
        and "maximum" not in line.text
    }


def lines_agree(plain: Line, graft: Line, noise: float) -> bool:
    if plain.text == graft.text:
        return True
    if plain.words != graft.words:
        return False
    pairs = list(zip(plain.numbers, graft.numbers))
    counts = count_positions(plain)
    extra = max((abs(float(pairs[position][0]) - float(pairs[position][1])) for position in counts), default=0)
    if extra > ITERATIONS:
        return False
    relative = max(NORM_RELATIVE, 1 - NORM_FACTOR_PER_ITERATION**-extra) if NORM.search(plain.text) else RELATIVE
    return all(
        int(first) == int(second)
        if is_integer(first) and is_integer(second)
        else are_close(first, second, relative, noise)
        for position, (first, second) in enumerate(pairs)
        if position not in counts
    )


def mismatch(plain: Line | None, graft: Line | None) -> str:
    sides = (("plain", plain), ("graft", graft))
    return "\n".join(
        f"{side}:{line.number}: {line.text}" if line else f"{side}: (no such line)" for side, line in sides
    )


def first_residual(history: Sequence[Line]) -> float:
    numbers = history[0].numbers
    return abs(float(numbers[1])) if history[0].iteration is not None and len(numbers) > 1 else 0


def paragraph_difference(plain: Sequence[Line], graft: Sequence[Line]) -> str | None:
    if not plain or not graft:
        return mismatch(next(iter(plain), None), next(iter(graft), None))
    noise = max(NOISE, NORM_OF_FIRST * first_residual(plain))
    for first, second in zip(plain, graft):
        if not lines_agree(first, second, noise):
            return mismatch(first, second)
    extra = abs((plain[-1].iteration or 0) - (graft[-1].iteration or 0))
    if extra > ITERATIONS or plain[-1].words != graft[-1].words:
        return mismatch(plain[-1], graft[-1])
    return None


def difference(plain: str, graft: str) -> str | None:
    """The first pair of lines that do not agree, or None."""
    if plain == graft:
        return None
    if "served by graftlu" in graft:
        plain, graft = (FACTOR_VIEW.sub("", output) for output in (plain, graft))
    nothing: list[Line] = []
    for first, second in itertools.zip_longest(paragraphs(plain), paragraphs(graft), fillvalue=nothing):
        if found := paragraph_difference(first, second):
            return found
    return None
