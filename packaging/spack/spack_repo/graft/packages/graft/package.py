from pathlib import Path

from spack.package import conflicts, depends_on, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Graft(CMakePackage, CudaPackage):  # type: ignore[misc]
    """Runs the solves of a program with a CPU-only PETSc on the GPU."""

    # The checkout that this file is in.
    git = Path(__file__).resolve().parents[6].as_uri()

    version("main", branch="main")

    variant("kokkos", default=False, description="Build the kokkos back end")
    variant("slepc", default=False, description="Keep SLEPc's solvers on the GPU")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("mpi")
    depends_on("petsc@3.18:3.26 +mpi +shared")
    depends_on("bzip2")
    depends_on("metis@5: +shared")
    depends_on("zlib-api")
    depends_on("cuda@12:13", when="+cuda")
    depends_on("kokkos-kernels@3.4: +shared", when="+kokkos")
    depends_on("slepc", when="+slepc")

    for _system in ("darwin", "freebsd", "windows"):
        conflicts(f"platform={_system}", msg="Graft relies on glibc's loader")

    def cmake_args(self) -> list[str]:
        spec = self.spec
        arguments = [
            self.define("PETSC_DIR", spec["petsc"].prefix),
            self.define("PETSC_ARCH", ""),
            self.define("MPI_C_COMPILER", spec["mpi"].mpicc),
            self.define_from_variant("GRAFT_CUDA", "cuda"),
            self.define_from_variant("GRAFT_KOKKOS", "kokkos"),
            self.define_from_variant("GRAFT_SLEPC", "slepc"),
        ]
        if spec.satisfies("+cuda") and not spec.satisfies("cuda_arch=none"):
            arguments.append(self.define("CMAKE_CUDA_ARCHITECTURES", spec.variants["cuda_arch"].value))
        if spec.satisfies("+kokkos ^kokkos+wrapper"):
            arguments.append(self.define("GRAFT_KOKKOS_COMPILER", spec["kokkos"].package.kokkos_cxx))
        if spec.satisfies("+slepc"):
            arguments.append(self.define("SLEPC_DIR", spec["slepc"].prefix))
        return arguments
