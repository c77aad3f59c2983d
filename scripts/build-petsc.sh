#!/usr/bin/env bash
# Builds a PETSc without Fortran from PyPI's source package. PETSC_RELEASE chooses the release.
# Usage: build-petsc.sh PREFIX [configure options...]
set -euo pipefail

prefix=$(realpath -m "${1:?usage: build-petsc.sh PREFIX [configure options...]}")
shift
version=${PETSC_RELEASE:-3.25.4}
work=$prefix/source
mkdir -p "$work"

if [ ! -d "$work/petsc-$version" ]; then
  # pip would configure and build the package just to read its metadata, so take the archive itself.
  index=${PIP_INDEX_URL:-$(python3 -m pip config get global.index-url 2>/dev/null ||
    python3 -c 'from pip._internal.models.index import PyPI; print(PyPI.simple_url)')}
  link=$(curl -fsSL "${index%/}/petsc/" | grep -o "href=\"[^\"]*petsc-$version\.tar\.gz" | sed -n '1s/href="//p')
  url=$(python3 -c 'import sys, urllib.parse as u; print(u.urljoin(*sys.argv[1:]))' "${index%/}/petsc/" "$link")
  # A download that breaks off must not pass for the source next time.
  mkdir -p "$work/partial"
  curl -fsSL "$url" | tar -xz -C "$work/partial"
  mv "$work/partial/petsc-$version" "$work"
fi

cd "$work/petsc-$version"
unset PETSC_DIR PETSC_ARCH MAKEFLAGS
python3 ./configure --prefix="$prefix" --with-cc=mpicc --with-fc=0 --with-x=0 --with-blaslapack-lib="-llapack -lblas" "$@"
make MAKE_NP="${JOBS:-$(nproc)}" all
make install
