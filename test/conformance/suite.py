"""A suite is a folder that holds all that its cases need: cases.json, programs/ and data/."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from cases import SLEPC, Case, read_macros

INSTALLED_FILE = re.compile(r"\$\{w?(PETSC|SLEPC)_DIR\}/([^,]*)")


@dataclass(frozen=True)
class Toolchain:
    """How to build against the PETSc under Graft. CMake writes it, as toolchain.json."""

    compiler: str
    includes: list[str]
    libraries: list[str]
    petscconf: str
    examples: str
    petsc_dir: str
    mpirun: str
    # These are empty without SLEPc.
    slepc_includes: list[str]
    slepc_library: str
    slepc_sources: str
    slepc_dir: str

    def macros(self) -> frozenset[str]:
        headers = [Path(self.petscconf), *(Path(folder, "slepcconf.h") for folder in self.slepc_includes)]
        return frozenset(macro for header in headers if header.exists() for macro in read_macros(header))

    def source(self, name: str) -> Path:
        if name.startswith(SLEPC):
            return Path(self.slepc_sources, name.removeprefix(SLEPC))
        return Path(self.examples, "src", name)

    def command(self, case: Case, program: Path) -> list[str]:
        sources = [str(self.source(name)) for name in case.sources]
        includes = [f"-I{folder}" for folder in self.includes + self.slepc_includes]
        needed = [self.slepc_library, *self.libraries] if case.name.startswith(SLEPC) else self.libraries
        folders = sorted({os.path.dirname(library) for library in needed if library.startswith("/")})
        libraries = [name if name.startswith(("/", "-")) else f"-l{name}" for name in needed]
        libraries += [f"-Wl,-rpath,{folder}" for folder in folders]
        # The default linker reads all of PETSc's own libraries, which takes longer than compiling.
        linker = ["-fuse-ld=gold"] if shutil.which("ld.gold") else []
        return [self.compiler, "-O0", "-w", "-s", *linker, *includes, *sources, *libraries, "-o", str(program)]

    def external_flags(self) -> list[str]:
        """What a program needs that calls one of PETSc's own dependencies, such as HDF5."""
        variables = Path(self.petscconf).parents[1] / "lib/petsc/conf/petscvariables"
        text = variables.read_text() if variables.exists() else ""
        values = re.findall(r"^(?:PETSC_CC_INCLUDES|PETSC_EXTERNAL_LIB_BASIC) =(.*)", text, re.MULTILINE)
        return ["-Wl,--as-needed", *" ".join(values).split()]


def data_files(case: Case) -> dict[str, str]:
    """The paths in an installation that the case's arguments name, each with whose it is: PETSC or SLEPC."""
    return {path: owner for argument in case.arguments for owner, path in INSTALLED_FILE.findall(argument)}


def copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)


@dataclass(frozen=True)
class Suite:
    folder: Path

    def program(self, case: Case) -> Path:
        return self.folder / "programs" / case.program

    def local_files(self, case: Case) -> list[Path]:
        return [self.folder / "data" / case.program / name for name in case.local_files]

    def arguments(self, case: Case) -> list[str]:
        return [INSTALLED_FILE.sub(lambda file: str(self.folder / "data" / file[2]), word) for word in case.arguments]

    def load(self) -> list[Case]:
        return [Case(**fields) for fields in json.loads((self.folder / "cases.json").read_text())]

    def compile(self, case: Case, toolchain: Toolchain) -> str:
        """Builds the case's program, unless that is newer than PETSc. Returns the compiler's complaint, if any."""
        program = self.program(case)
        if program.exists() and program.stat().st_mtime > Path(toolchain.petscconf).stat().st_ctime:
            return ""
        program.parent.mkdir(parents=True, exist_ok=True)
        for flags in ([], toolchain.external_flags()):
            result = subprocess.run(toolchain.command(case, program) + flags, capture_output=True, check=False)
            if result.returncode == 0:
                return ""
        return result.stderr.decode(errors="replace") or "the compiler failed"

    def fetch_data(self, cases: Iterable[Case], toolchain: Toolchain) -> None:
        """A file that PETSc's installation lacks is left for the plain run to miss."""
        roots = {"PETSC": toolchain.petsc_dir, "SLEPC": toolchain.slepc_dir}
        wanted: dict[Path, Path] = {}
        for case in cases:
            for name, owner in data_files(case).items():
                wanted[self.folder / "data" / name] = Path(roots[owner], name)
            for name, target in zip(case.local_files, self.local_files(case)):
                wanted[target] = toolchain.source(case.sources[0]).parent / name
        for target, source in wanted.items():
            if source.is_file():
                copy(source, target)

    def pack(self, cases: Sequence[Case], destination: Path) -> None:
        """Makes a suite of these cases alone, with the scripts that run it."""
        for case in cases:
            data = [self.folder / "data" / name for name in data_files(case)]
            for path in filter(Path.exists, [self.program(case), *self.local_files(case), *data]):
                copy(path, destination / path.relative_to(self.folder))
        here = Path(__file__).resolve().parent
        for path in [*here.glob("*.py"), here / "exceptions.txt"]:
            if not path.name.startswith("test_"):
                copy(path, destination / path.name)
        (destination / "cases.json").write_text(json.dumps([asdict(case) for case in cases], indent=1))
