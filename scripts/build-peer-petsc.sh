#!/usr/bin/env bash
# Builds the benchmark's peer, a CUDA-enabled PETSc, from PyPI's source package.
#
#   scripts/build-peer-petsc.sh PREFIX [configure options...]
#
# PETSC_RELEASE and CUDA_ARCH choose the release and the GPU generation. Where the toolkit
# lacks nvml.h, NVML_DIR names a folder with include/nvml.h and lib/stubs/libnvidia-ml.so.
set -euo pipefail

if [ $# -lt 1 ]; then
  echo "usage: $0 PREFIX [configure options...]" >&2
  exit 2
fi
prefix=$(realpath -m "$1")
shift
nvcc=$(command -v nvcc) || { echo "nvcc is not on PATH" >&2; exit 1; }
cuda=$(dirname "$(dirname "$nvcc")")
arch=${CUDA_ARCH:-90}
work=$prefix/source
mkdir -p "$work"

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

"$(dirname "$0")/build-petsc.sh" "$prefix" --with-cxx=mpicxx \
  --with-debugging=0 COPTFLAGS=-O3 CXXOPTFLAGS=-O3 CUDAOPTFLAGS=-O3 \
  --with-cuda=1 --with-cudac="$nvcc" --with-cuda-arch="${arch%%[-;]*}" --with-cuda-include="[$include]" \
  --with-cuda-lib="-L$cuda/lib64 -lcudart -lnvtx3interop -lcufft -lcublas -lcusparse -lcusolver -lcurand $stubs/libnvidia-ml.so" \
  "$@"
# The loader needs NVML even where there is no driver, as when Graft's build runs its checks.
mkdir -p "$prefix/lib/stubs"
cp "$stubs/libnvidia-ml.so" "$prefix/lib/stubs/libnvidia-ml.so.1"
echo "Benchmark against it with: PETSC_DIR=$prefix make bench"
