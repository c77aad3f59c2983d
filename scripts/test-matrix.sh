#!/usr/bin/env bash
# Builds and tests Graft on other PETScs than the default, each in BUILD/matrix/FLAVOUR, and fetches those it lacks.
# Usage: test-matrix.sh BUILD [FLAVOUR...]
#
# The 3.18 flavours are Debian's, and need apt. 3.20 to 3.26, mpich and newest are conda-forge's, and need micromamba.
# newest has the newest PETSc, GCC and Catch2.
# ubuntu, single-debug and cuda are built from PyPI's source packages, and need curl, MPI's compilers, BLAS and LAPACK.
#
# GRAFT_PETSCS names the folder that keeps fetched PETScs. With QUICK=1 little is optimised, no module is built, and
# only the Catch2 suite runs, on the checked back end.
set -euo pipefail

all=(3.18-real 3.18-complex 3.18-int64 ubuntu 3.20 3.21 3.22 3.23 3.24 3.25 3.26 newest mpich single-debug cuda)
scripts=$(cd "$(dirname "$0")" && pwd)
build=$(realpath -m -- "${1:?usage: test-matrix.sh BUILD [FLAVOUR...]}")
shift
(($#)) || set -- "${all[@]}"
store=$(realpath -m -- "${GRAFT_PETSCS:-${XDG_CACHE_HOME:-$HOME/.cache}/graft/petsc}")
jobs=${JOBS:-$(nproc)}
readonly skipped=77

for flavour in "$@"; do
  [[ " ${all[*]} " == *" $flavour "* ]] || { echo "There is no flavour '$flavour': choose from ${all[*]}." >&2 && exit 2; }
done

# These set PETSC_DIR.
from_debian() {
  "$scripts/setup.sh" package "$1"
  PETSC_DIR=/usr/lib/petscdir/$2/$(cc -dumpmachine)-$3
}

from_conda() {
  PETSC_DIR=$store/conda-$1
  [[ ! -f $PETSC_DIR/complete ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "PETSc $1 comes from conda-forge, which needs micromamba on PATH: install it, or leave $1 out of FLAVOURS." >&2
    exit 1
  fi
  micromamba create -q -y -p "$PETSC_DIR" --override-channels -c conda-forge "petsc=$2.*=real*" "${@:3}"
  touch "$PETSC_DIR/complete"
}

from_source() {
  PETSC_DIR=$store/$1
  [[ ! -f $PETSC_DIR/complete ]] || return 0
  "$scripts/$2" "$PETSC_DIR" "${@:3}"
  touch "$PETSC_DIR/complete"
}

fetch() {
  case $1 in
    3.18-real) from_debian libpetsc-real3.18-dev petsc3.18 real ;;
    3.18-complex) from_debian libpetsc-complex3.18-dev petsc3.18 complex ;;
    3.18-int64) from_debian libpetsc64-real3.18-dev petsc64-3.18 real ;;
    # Ubuntu 24.04's release, linked as Ubuntu links all its libraries.
    ubuntu)
      PETSC_RELEASE=3.19.6 from_source "$1" build-petsc.sh --with-cxx=0 --with-fc=mpifort --with-debugging=0 \
        COPTFLAGS=-O0 FOPTFLAGS=-O0 --LDFLAGS=-Wl,-Bsymbolic-functions
      ;;
    3.2[0-6]) from_conda "$1" "$1" openmpi ;;
    newest)
      from_conda "$1" 3.26 openmpi gxx=16 catch2
      export CC=$PETSC_DIR/bin/gcc CXX=$PETSC_DIR/bin/g++ Catch2_ROOT=$PETSC_DIR CUDAHOSTCXX=c++
      ;;
    mpich) from_conda "$1" 3.25 mpich ;;
    single-debug) from_source "$1" build-petsc.sh --with-cxx=0 --with-precision=single --with-debugging=1 COPTFLAGS=-O0 ;;
    cuda)
      command -v nvcc >/dev/null || { echo "There is no nvcc on PATH to build a PETSc with CUDA." && exit $skipped; }
      from_source "$1" build-peer-petsc.sh
      # The stub stands in for the driver's NVML, so only where there is no driver.
      command -v nvidia-smi >/dev/null || export LD_LIBRARY_PATH=$PETSC_DIR/lib/stubs${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
      ;;
  esac
}

test_flavour() {
  local folder=$build/matrix/$1 options=() targets=() only=()
  fetch "$1"
  export PETSC_DIR PETSC_ARCH=
  if [[ -n ${QUICK:-} ]]; then
    folder+=-quick
    options=(-DGRAFT_CUDA=OFF -DGRAFT_KOKKOS=OFF -DCMAKE_BUILD_TYPE=None -DGRAFT_OPTIMISE_LOOPS=ON)
    targets=(--target graft-tests)
    only=(-R '^checked-.-rank')
  elif [[ -n ${CUDA_ARCH:-} ]]; then
    options=("-DCMAKE_CUDA_ARCHITECTURES=$CUDA_ARCH")
  fi
  "$scripts/configure.sh" "$folder" -DGRAFT_TESTS=ON "${options[@]}"
  cmake --build "$folder" --parallel "$jobs" "${targets[@]}"
  "$scripts/mpi-env.sh" ctest --test-dir "$folder" --output-on-failure --no-tests=error --parallel "$jobs" "${only[@]}"
}

"$scripts/setup.sh" test
results=()
failed=0
for flavour in "$@"; do
  echo "== $flavour"
  start=$SECONDS
  # A subshell that is part of a condition would not stop at an error.
  set +e
  (
    set -e
    test_flavour "$flavour"
  )
  status=$?
  set -e
  case $status in
    0) outcome=passed ;;
    "$skipped") outcome=skipped ;;
    *) outcome=FAILED failed=1 ;;
  esac
  results+=("$flavour: $outcome, $((SECONDS - start)) s")
done
printf '%s\n' "${results[@]}"
exit $failed
