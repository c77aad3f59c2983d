# rattler-build build --recipe packaging/conda --channel conda-forge
context:
  version: 0.1.0

recipe:
  name: petsc-graft
  version: ${{ version }}

source:
  path: ../..

outputs:
  # The launcher and the libraries, for one PETSc.
  - package:
      name: graft
    build:
      string: ${{ scalar }}_${{ mpi }}_h${{ hash }}_0
      skip: not linux
      script:
        env:
          CUDAARCHS: ${{ env.get("CUDAARCHS", default="") }}
        content: |
          [ -n "$CUDAARCHS" ] || unset CUDAARCHS
          cmake -G Ninja -B conda-build $CMAKE_ARGS -DCMAKE_INSTALL_PREFIX="$PREFIX" -DPETSC_DIR="$PREFIX" \
            -DGRAFT_KOKKOS=OFF
          cmake --build conda-build --parallel "$CPU_COUNT"
          cmake --install conda-build --strip
    requirements:
      build:
        - ${{ compiler('c') }}
        - ${{ compiler('cxx') }}
        - ${{ compiler('cuda') }}
        - ${{ stdlib('c') }}
        - cmake
        - ninja
        - pkg-config
      host:
        - ${{ mpi }}
        - petsc ${{ petsc }}.* ${{ scalar }}_*
        - slepc ${{ petsc }}.* ${{ scalar }}_*
        - cuda-version ${{ cuda_compiler_version }}.*
        - cuda-cudart-dev
        - cuda-cudart-static
        - cuda-nvtx-dev
        - libcublas-dev
        - libcusparse-dev
        - libiconv
        - metis
        - bzip2
        - zlib
      run:
        - ${{ mpi }}
        - petsc ${{ petsc }}.* ${{ scalar }}_*
      # Any patch release of the MPI and of PETSc will do, so installing Graft changes neither. Only SLEPc's headers are
      # used, and CUDA's runtime is linked statically.
      ignore_run_exports:
        from_package: [mpich, openmpi, petsc, slepc, cuda-cudart-dev, cuda-nvtx-dev]
    tests:
      - script:
          - test -f "$PREFIX/lib/libgraft_cuda.so"
          - >-
            graft-run "$PREFIX/libexec/graft/diffusion" -n 16 -graft_backend checked -graft_require_device
          - >-
            graft-run "$PREFIX/libexec/graft/diffusion" -n 12 -pc_type gamg -graft_backend checked -graft_amg_rows 0
            -graft_report gamg.json
          - grep -F '"graftamg"' gamg.json
          - >-
            graft-run "$PREFIX/libexec/graft/diffusion" -n 12 -pc_type lu -graft_backend checked -graft_report lu.json
          - grep -F '"graftlu"' lu.json

  # What users install: that, and the Python module.
  - package:
      name: petsc-graft
    build:
      noarch: python
      script: |
        mkdir -p "$SP_DIR"
        cp -r python/petsc_graft "$SP_DIR"
    requirements:
      host:
        - python
      run:
        - python >=3.9
        - petsc4py
        - graft ==${{ version }}

about:
  summary: Runs the solves of a program with a CPU-only PETSc on the GPU
