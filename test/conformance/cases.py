"""Reads the cases that PETSc's and SLEPc's examples list in their /*TEST blocks."""

from __future__ import annotations

import importlib
import math
import re
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PACKAGES = ("vec", "mat", "ksp")
SLEPC = "slepc/"  # begins the names and sources of SLEPc's cases
LOOP = re.compile(r"\{\{([^}]*)\}[^}]*\}")
NETWORK = re.compile(r"PetscViewerSocketOpen|PETSC_VIEWER_SOCKET_|(?:^|\s)socket\b|(?:^|\s)-\w+ (?:https?|ftp)://")
ACCUMULATED = ("args", "requires")


@dataclass(frozen=True)
class Case:
    name: str
    sources: Sequence[str]  # under PETSc's src/, or SLEPc's after SLEPC; the first holds main()
    ranks: int
    arguments: Sequence[str]
    local_files: Sequence[str]
    filter: str

    @property
    def program(self) -> str:
        return self.sources[0].removesuffix(".c").replace("/", "-")


def read_macros(petscconf: Path) -> frozenset[str]:
    return frozenset(re.findall(r"^#define (\w+)", petscconf.read_text(), re.MULTILINE))


def is_met(requirement: str, macros: frozenset[str]) -> bool:
    if requirement.startswith("!"):
        return not is_met(requirement[1:], macros)
    if defined := re.fullmatch(r"defined\((\w+)\)", requirement):
        return defined[1] in macros
    kinds = ("PETSC_HAVE", "PETSC_USE", "PETSC_USE_REAL", "SLEPC_HAVE")
    return any(f"{kind}_{requirement.upper()}" in macros for kind in kinds)


def with_sizes(text: str, macros: frozenset[str]) -> str:
    """Data files are named for the sizes of the build's numbers."""
    text = text.replace("@PETSC_INDEX_SIZE@", "64" if "PETSC_USE_64BIT_INDICES" in macros else "32")
    return text.replace("@PETSC_SCALAR_SIZE@", "32" if "PETSC_USE_REAL_SINGLE" in macros else "64")


def combinations(text: str, limit: int) -> list[str]:
    """The text with its {{a b}} loops filled in: every way, or `limit` ways in which all the loops move at once."""
    loops = [values.split() for values in LOOP.findall(text)]
    total = math.prod(map(len, loops))

    def every_way(number: int) -> Iterator[str]:
        for values in loops:
            number, position = divmod(number, len(values))
            yield values[position]

    def thinned(number: int) -> Iterator[str]:
        for shift, values in enumerate(loops):
            yield values[(number * max(1, len(values) // limit) + shift) % len(values)]

    def fill(values: Iterator[str]) -> str:
        return LOOP.sub(lambda _: next(values), text)

    choose = every_way if total <= limit else thinned
    return list(dict.fromkeys(fill(choose(number)) for number in range(min(total, limit))))


def flatten(test: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A test's subtests, each with what it inherits."""
    subtests = [test[name] for name in test.get("subtests", [])] or [{}]
    return [
        {**test, **subtest, **{key: f"{test.get(key, '')} {subtest.get(key, '')}" for key in ACCUMULATED}}
        for subtest in subtests
    ]


def cases_of(source: str, tests: Mapping[str, Any], macros: frozenset[str], limit: int) -> Iterator[Case]:
    """`tests` is what PETSc's parser makes of one file: its build keys and its tests."""
    folder = Path(source).parent
    others = tests.get("depends", "").split()
    sources = [source, *(str(folder / name) for name in others if name.endswith(".c"))]
    if "TODO" in tests or "SKIP" in tests or any(name.endswith((".F", ".F90")) for name in others):
        return
    for key, test in tests.items():
        if not isinstance(test, dict):
            continue
        runs = [
            (run, command)
            for run in flatten(test)
            if not {"TODO", "SKIP", "command"} & run.keys()
            and all(is_met(requirement, macros) for requirement in run["requires"].split())
            for command in combinations(with_sizes(f"{run.get('nsize', 1)} {run['args']}", macros), limit)
        ]
        for number, (run, command) in enumerate(runs, 1):
            ranks, *arguments = shlex.split(command.partition(">")[0])  # all output is compared, so none is redirected
            name = f"{folder}/{key.removeprefix('run')}" + (f"+{number}" if len(runs) > 1 else "")
            yield Case(
                name, sources, int(ranks), arguments, run.get("localrunfiles", "").split(), run.get("filter", "")
            )


def list_cases(examples: Path, slepc_sources: str, macros: frozenset[str], limit: int) -> list[Case]:
    """The cases that a PETSc with these macros can run, short of those that would open a network connection."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(examples / "config"))
    testparse = importlib.import_module("testparse")
    paths = {
        str(path.relative_to(examples / "src")): path
        for package in PACKAGES
        for path in sorted((examples / "src" / package).rglob("ex*.c"))
        if {"tests", "tutorials"} & set(path.parts)
    }
    if slepc_sources:
        tutorials = sorted(Path(slepc_sources).glob("*/tutorials/**/*.c"))
        paths.update({f"{SLEPC}{path.relative_to(slepc_sources)}": path for path in tutorials})
    cases: list[Case] = []
    for source, path in paths.items():
        if not NETWORK.search(path.read_text(errors="replace")):
            cases += cases_of(source, testparse.parseTestFile(str(path), 0)[path.name], macros, limit)
    return cases
