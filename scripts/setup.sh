#!/usr/bin/env bash
# Installs by apt what a make target needs and this machine lacks; does nothing when all is there. Never installs CUDA.
# Usage: setup.sh demo|test|conformance|bench|lint, or setup.sh package NAME
set -euo pipefail

goal=${1:-}
if [[ ! $goal =~ ^(demo|test|conformance|bench|lint)$ && ($goal != package || $# != 2) ]]; then
  echo "usage: setup.sh demo|test|conformance|bench|lint, or setup.sh package NAME" >&2
  exit 2
fi

missing=()
updated=

# need PACKAGE CHECK...: asks for the package unless the check succeeds.
need() {
  local package=$1
  shift
  "$@" >/dev/null 2>&1 || missing+=("$package")
}

is_installed() {
  dpkg-query -Wf '${Status}' "$1" | grep 'ok installed'
}

have_petsc() {
  [[ -n ${PETSC_DIR:-} ]] || pkg-config --exists PETSc || pkg-config --exists petsc
}

# Whether the PETSc is Debian's, or will be.
uses_debian_petsc() {
  ! have_petsc || [[ -z ${PETSC_DIR:-} && $(pkg-config --variable=prefix PETSc 2>/dev/null) == /usr/lib/petscdir/* ]]
}

have_header() {
  "${CC:-cc}" -E -include "$1" -x c /dev/null
}

have_catch2() {
  pkg-config --exists catch2 || compgen -G '/usr/local/include/catch2/*'
}

have_tutorials() {
  local tutorial=share/petsc/examples/src/ksp/ksp/tutorials/ex2.c
  [[ -f ${PETSC_DIR:-}/$tutorial || -f ${PETSC_DIR:-}/src/ksp/ksp/tutorials/ex2.c ]] ||
    compgen -G "/usr/share/petsc/*/$tutorial"
}

have_kokkos() {
  [[ -n ${KokkosKernels_ROOT:-} ]] || compgen -G "/usr/lib/*/cmake/$1" || compgen -G "/usr/local/lib*/cmake/$1"
}

# Slim container images drop /usr/share/doc, where installing the package again would not bring the graphs.
have_graphs() {
  [[ -d /usr/share/doc/libmetis-dev/examples/graphs ]] || is_installed libmetis-doc
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

give_up() {
  echo "Graft needs these Debian packages, or their equivalents: ${missing[*]}" >&2
  echo "$1 Install them and run it again." >&2
  exit 1
}

# Debian puts a library's version in the name of its examples package, and each release has one version.
examples_package() {
  apt-cache pkgnames "${1%%.*}" | grep -e '-dev-examples$' | sort -V | tail -n 1
}

install_missing() {
  local i
  command -v apt-get >/dev/null || give_up "This system has no apt-get."
  ((EUID == 0)) || command -v sudo >/dev/null || give_up "You are not root, and there is no sudo."
  echo "Installing: ${missing[*]}"
  if [[ -z $updated ]]; then
    # This cannot wait for another apt, and the lists that are there may do.
    as_root apt-get update -qq || echo "apt-get update failed, so the lists of packages may be old." >&2
    updated=1
  fi
  for i in "${!missing[@]}"; do
    if [[ ${missing[i]} == *-dev-examples ]]; then
      missing[i]=$(examples_package "${missing[i]}" || echo "${missing[i]}")
    fi
  done
  # A fresh machine is often busy with its own upgrades, so this waits for the lock.
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -q --no-install-recommends \
    -o DPkg::Lock::Timeout=600 "${missing[@]}" || give_up "apt-get install failed."
  missing=()
}

if [[ $goal == package ]]; then
  need "$2" is_installed "$2"
  ((${#missing[@]} == 0)) || install_missing
  exit
fi

# Only pkg-config can tell whether there is a PETSc already, so it comes first.
need pkg-config command -v "${PKG_CONFIG:-pkg-config}"
((${#missing[@]} == 0)) || install_missing

need gcc command -v "${CC:-cc}"
need g++ command -v "${CXX:-c++}"
need cmake command -v cmake
need libpetsc-real-dev have_petsc
need libmetis-dev have_header metis.h
need zlib1g-dev have_header zlib.h
need libbz2-dev have_header bzlib.h
# A PETSc that is already there has brought its own MPI.
have_petsc || need openmpi-bin command -v mpirun

if [[ $goal != demo ]]; then
  need python3 command -v python3
fi
if [[ $goal == test || $goal == lint ]]; then
  need catch2 have_catch2
  # The first does not depend on the second, and is of no use without it.
  need libtrilinos-kokkos-kernels-dev have_kokkos KokkosKernels
  need libtrilinos-kokkos-dev have_kokkos Kokkos
fi
if [[ $goal == test ]] && ((EUID == 0)); then
  # Only root can make the network namespaces that the test of two hosts needs.
  need iproute2 command -v ip
fi
if [[ $goal == test || $goal == bench ]]; then
  need libmetis-doc have_graphs
fi
if [[ $goal == test || $goal == conformance || $goal == bench ]]; then
  need libpetsc3.18-dev-examples have_tutorials
fi
if uses_debian_petsc; then
  need libslepc-real-dev pkg-config --exists slepc
fi
if [[ $goal != demo ]] && uses_debian_petsc; then
  need libslepc3.18-dev-examples compgen -G '/usr/share/slepc/*/share/slepc/examples/src/eps/tutorials/ex2.c'
fi
if [[ $goal == test || $goal == conformance ]]; then
  # Debian's clients run on Debian's PETSc alone. DOLFINx is large, so its test skips unless you install it.
  if [[ -z ${PETSC_DIR:-} ]]; then
    # The first has the module, and the second puts it on Python's path.
    for package in python3-petsc4py-real python3-petsc4py; do
      need "$package" /usr/bin/python3 -c 'import petsc4py'
    done
    for package in python3-slepc4py-real python3-slepc4py; do
      need "$package" /usr/bin/python3 -c 'import slepc4py'
    done
    need python3-venv /usr/bin/python3 -c 'import ensurepip'
    need git command -v git
    need gfortran command -v gfortran
  fi
fi
if [[ $goal == lint ]]; then
  for tool in git clang-format clang-tidy shellcheck; do
    need "$tool" command -v "$tool"
  done
  need python3-venv python3 -c 'import ensurepip'
fi

((${#missing[@]} == 0)) || install_missing
