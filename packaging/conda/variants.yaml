# A package is built for each combination. Choose one with --variant, as in --variant scalar=real.
scalar: [real, complex]
mpi: [openmpi, mpich]
petsc: ["3.25"] # as DOLFINx has
# conda-forge's UCX, which its MPIs and DOLFINx need, cannot be installed beside CUDA 13.
cuda_compiler_version: ["12.9"]
cuda_compiler: [cuda-nvcc]
c_compiler_version: ["14"]
cxx_compiler_version: ["14"]
c_stdlib: [sysroot]
c_stdlib_version: ["2.28"]
