#!/usr/bin/env bash
# Runs CMake on a build folder, afresh if the PETSc has changed since the last time.
# Usage: configure.sh BUILD [CMAKE_ARGUMENT...]
set -euo pipefail

build=${1:?usage: configure.sh BUILD [CMAKE_ARGUMENT...]}
shift
root=$(cd "$(dirname "$0")/.." && pwd)

if ! command -v cmake >/dev/null; then
  echo "CMake is not installed. On Debian, 'make demo' installs all that the build needs." >&2
  exit 1
fi

petsc="PETSC_DIR=${PETSC_DIR:-} PETSC_ARCH=${PETSC_ARCH:-}"
if [[ -z ${PETSC_DIR:-} ]]; then
  petsc+=" $({ pkg-config --cflags --libs PETSc || pkg-config --cflags --libs petsc; } 2>/dev/null || true)"
fi

# CMake's cache would keep the old PETSc's libraries and MPI.
if [[ -f $build/petsc.stamp && $(<"$build/petsc.stamp") != "$petsc" ]]; then
  echo "The PETSc has changed: configuring $build afresh."
  rm -rf -- "$build/CMakeCache.txt" "$build/CMakeFiles"
fi
mkdir -p -- "$build"
printf '%s\n' "$petsc" >"$build/petsc.stamp"

arguments=("-DPETSC_DIR=${PETSC_DIR:-}" "-DPETSC_ARCH=${PETSC_ARCH:-}")
if [[ ! -f $build/CMakeCache.txt && -z ${CMAKE_GENERATOR:-} ]] && command -v ninja >/dev/null; then
  arguments+=(-G Ninja)
fi
if [[ -n ${GRAFT_WERROR:-} ]]; then
  arguments+=("-DGRAFT_WERROR=$GRAFT_WERROR")
fi
cmake -S "$root" -B "$build" "${arguments[@]}" "$@"
