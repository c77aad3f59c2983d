#!/usr/bin/env bash
# Builds the benchmark's peer, a CUDA-enabled PETSc, from PyPI's source package.
#
#   scripts/build-peer-petsc.sh PREFIX [configure options...]
#
# PETSC_PEER_VERSION and CUDA_ARCH choose the release and the GPU generation. Where the toolkit
# lacks nvml.h, NVML_DIR names a folder with include/nvml.h and lib/stubs/libnvidia-ml.so.
set -euo pipefail

if [ $# -lt 1 ]; then
  echo "usage: $0 PREFIX [configure options...]" >&2
  exit 2
fi
prefix=$(realpath -m "$1")
shift
version=${PETSC_PEER_VERSION:-3.25.4}
nvcc=$(command -v nvcc) || { echo "nvcc is not on PATH" >&2; exit 1; }
cuda=$(dirname "$(dirname "$nvcc")")
work=$prefix/source
mkdir -p "$work"

if [ ! -d "$work/petsc-$version" ]; then
  # pip would configure and build the package just to read its metadata, so take the archive itself.
  index=$(python3 -m pip config get global.index-url 2>/dev/null || echo "${PIP_INDEX_URL:-https://pypi.org/simple}")
  link=$(curl -fsSL "${index%/}/petsc/" | grep -o "href=\"[^\"]*petsc-$version\.tar\.gz" | head -n 1 | cut -d '"' -f 2)
  url=$(python3 -c 'import sys, urllib.parse as u; print(u.urljoin(*sys.argv[1:]))' "${index%/}/petsc/" "$link")
  curl -fsSL "$url" | tar -xz -C "$work"
fi

include=$cuda/include
stubs=$cuda/lib64/stubs
if [ ! -f "$cuda/include/nvml.h" ]; then
  if [ -z "${NVML_DIR:-}" ]; then
    micromamba create -q -y -p "$work/nvml" -c conda-forge --no-deps cuda-nvml-dev=13.1 ||
      { echo "PETSc needs nvml.h: install micromamba or set NVML_DIR" >&2; exit 1; }
    NVML_DIR=$work/nvml/targets/x86_64-linux
  fi
  include+=,$NVML_DIR/include
  stubs=$NVML_DIR/lib/stubs
fi

cd "$work/petsc-$version"
unset PETSC_DIR PETSC_ARCH
python3 ./configure --prefix="$prefix" --with-cc=mpicc --with-cxx=mpicxx --with-fc=0 --with-x=0 \
  --with-debugging=0 COPTFLAGS=-O3 CXXOPTFLAGS=-O3 CUDAOPTFLAGS=-O3 \
  --with-blaslapack-lib="-llapack -lblas" \
  --with-cuda=1 --with-cudac="$nvcc" --with-cuda-arch="${CUDA_ARCH:-90}" --with-cuda-include="[$include]" \
  --with-cuda-lib="-L$cuda/lib64 -lcudart -lnvtx3interop -lcufft -lcublas -lcusparse -lcusolver -lcurand $stubs/libnvidia-ml.so" \
  "$@"
make MAKE_NP="${JOBS:-$(nproc)}" all
make install
# The loader needs NVML even where there is no driver, as when Graft's build runs its checks.
mkdir -p "$prefix/lib/stubs"
cp "$stubs/libnvidia-ml.so" "$prefix/lib/stubs/libnvidia-ml.so.1"
echo "Benchmark against it with: PETSC_DIR=$prefix make bench"
