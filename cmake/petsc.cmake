# Finds the PETSc that PETSC_DIR (with PETSC_ARCH) or else pkg-config names, and the MPI under it. Defines the target
# Graft::petsc, GRAFT_PETSC_<NAME> for the configuration macros below, and GRAFT_FLAVOUR, such as petsc3.18-real.

find_package(PkgConfig REQUIRED)
set(PETSC_DIR "$ENV{PETSC_DIR}" CACHE PATH "PETSc's root; empty to ask pkg-config")
set(PETSC_ARCH "$ENV{PETSC_ARCH}" CACHE STRING "PETSc's build folder, for one that is not installed")

set(petsc_names PETSc petsc)
if(PETSC_DIR)
  find_file(petsc_pc NAMES PETSc.pc petsc.pc NO_DEFAULT_PATH NO_CACHE
            PATHS "${PETSC_DIR}/${PETSC_ARCH}/lib/pkgconfig" "${PETSC_DIR}/lib/pkgconfig")
  if(NOT petsc_pc)
    message(FATAL_ERROR "PETSC_DIR=${PETSC_DIR} holds no lib/pkgconfig/PETSc.pc: name a built PETSc, or unset it.")
  endif()
  get_filename_component(petsc_pc_dir "${petsc_pc}" DIRECTORY)
  get_filename_component(petsc_names "${petsc_pc}" NAME_WE)
  set(ENV{PKG_CONFIG_PATH} "${petsc_pc_dir}:$ENV{PKG_CONFIG_PATH}")
endif()
pkg_search_module(PETSC ${petsc_names})
if(NOT PETSC_FOUND)
  message(FATAL_ERROR "No PETSc was found: install one (on Debian, libpetsc-real-dev) or name it with PETSC_DIR.")
endif()

# pkg-config leaves out the compiler's own folders.
find_file(petsc_conf petscconf.h PATHS ${PETSC_INCLUDE_DIRS} ${PETSC_INCLUDEDIR} NO_DEFAULT_PATH NO_CACHE)
if(NOT petsc_conf)
  message(FATAL_ERROR "The PETSc in ${PETSC_PREFIX} has no petscconf.h: install its development files.")
endif()
foreach(name USE_64BIT_INDICES USE_COMPLEX USE_DEBUG USE_REAL_SINGLE USE_REAL_DOUBLE USE_SHARED_LIBRARIES HAVE_CUDA
             HAVE_MPIUNI HAVE_THREADSAFETY)
  file(STRINGS ${petsc_conf} line REGEX "^#define PETSC_${name} ")
  if(line)
    set(GRAFT_PETSC_${name} 1)
  else()
    set(GRAFT_PETSC_${name} 0)
  endif()
endforeach()

if(PETSC_VERSION VERSION_LESS 3.18)
  message(FATAL_ERROR "PETSc ${PETSC_VERSION} is too old: Graft works with PETSc 3.18 or later.")
elseif(NOT GRAFT_PETSC_USE_REAL_SINGLE AND NOT GRAFT_PETSC_USE_REAL_DOUBLE)
  message(FATAL_ERROR "This PETSc's precision has no GPU form: Graft works with --with-precision=single or double.")
elseif(NOT GRAFT_PETSC_USE_SHARED_LIBRARIES)
  message(FATAL_ERROR "This PETSc is static and cannot load a plugin: Graft works with --with-shared-libraries=1.")
elseif(GRAFT_PETSC_HAVE_MPIUNI)
  message(FATAL_ERROR "This PETSc has no MPI: Graft works with --with-mpi=1, also on one rank.")
elseif(GRAFT_PETSC_HAVE_THREADSAFETY)
  message(FATAL_ERROR "This PETSc is thread-safe, and Graft has no locks: Graft works with --with-threadsafety=0.")
elseif(PETSC_VERSION VERSION_GREATER_EQUAL 3.27)
  message(WARNING "PETSc ${PETSC_VERSION} is newer than 3.26, the last that Graft was tested with: run `make test`.")
endif()

string(REGEX MATCH "^[0-9]+[.][0-9]+" GRAFT_PETSC_RELEASE ${PETSC_VERSION})
set(GRAFT_FLAVOUR petsc${GRAFT_PETSC_RELEASE}-real)
if(GRAFT_PETSC_USE_COMPLEX)
  set(GRAFT_FLAVOUR petsc${GRAFT_PETSC_RELEASE}-complex)
endif()
set(macros USE_REAL_SINGLE USE_64BIT_INDICES USE_DEBUG HAVE_CUDA)
set(words single int64 debug cuda)
foreach(macro word IN ZIP_LISTS macros words)
  if(GRAFT_PETSC_${macro})
    string(APPEND GRAFT_FLAVOUR -${word})
  endif()
endforeach()
message(STATUS "PETSc: ${GRAFT_FLAVOUR} in ${PETSC_PREFIX}")

# The tutorials and tests of this release, if they are installed. conda's package has the folder without the sources.
find_path(GRAFT_PETSC_EXAMPLES src/ksp/ksp/tutorials/ex45.c NO_DEFAULT_PATH NO_CACHE
          PATHS ${PETSC_PREFIX}/share/petsc/examples ${PETSC_DIR} /usr/share/petsc/${GRAFT_PETSC_RELEASE}/share/petsc/examples)
if(NOT GRAFT_PETSC_EXAMPLES)
  set(GRAFT_PETSC_EXAMPLES "")
endif()

# The MPI must be PETSc's own, which need not be the first on PATH: conda and --download-mpich put it beside PETSc.
pkg_get_variable(petsc_compiler ${PETSC_MODULE_NAME} ccompiler)
get_filename_component(petsc_mpi_bin "${petsc_compiler}" DIRECTORY)
find_program(MPI_C_COMPILER mpicc PATHS ${petsc_mpi_bin} ${PETSC_PREFIX}/bin NO_DEFAULT_PATH)
find_program(MPIEXEC_EXECUTABLE mpiexec PATHS ${petsc_mpi_bin} ${PETSC_PREFIX}/bin NO_DEFAULT_PATH)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C)

# Spelt out, since the installed pkg-config file and CMake package repeat them.
set(GRAFT_PETSC_INCLUDES ${PETSC_INCLUDE_DIRS} ${MPI_C_INCLUDE_DIRS})
set(GRAFT_PETSC_DEFINITIONS OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
set(GRAFT_PETSC_LIBRARIES ${PETSC_LINK_LIBRARIES} ${MPI_C_LIBRARIES} m)
set(GRAFT_PETSC_LINK_OPTIONS "")
list(REMOVE_DUPLICATES GRAFT_PETSC_INCLUDES)
# conda's PETSc wants the libstdc++ beside it, which may be newer than the compiler's. A process has only the first
# that is loaded, so all of Graft's binaries must find that one, even those that link no PETSc.
if(EXISTS ${PETSC_PREFIX}/lib/libstdc++.so.6)
  set(petsc_has_runtime TRUE)
  list(APPEND CMAKE_BUILD_RPATH ${PETSC_PREFIX}/lib)
  list(APPEND CMAKE_INSTALL_RPATH ${PETSC_PREFIX}/lib)
endif()
# The linker does not see that library, nor on a build machine the driver's NVML, which a PETSc with CUDA wants.
if(petsc_has_runtime OR GRAFT_PETSC_HAVE_CUDA)
  set(GRAFT_PETSC_LINK_OPTIONS -Wl,--allow-shlib-undefined)
endif()

add_library(Graft::petsc INTERFACE IMPORTED)
target_include_directories(Graft::petsc INTERFACE ${GRAFT_PETSC_INCLUDES})
target_compile_definitions(Graft::petsc INTERFACE ${GRAFT_PETSC_DEFINITIONS})
target_link_libraries(Graft::petsc INTERFACE ${GRAFT_PETSC_LIBRARIES})
target_link_options(Graft::petsc INTERFACE ${GRAFT_PETSC_LINK_OPTIONS})

# A PETSc configured without C++ leaves out two macros that its headers need in C++.
file(STRINGS ${petsc_conf} line REGEX "^#define PETSC_FUNCTION_NAME_CXX ")
if(NOT line)
  target_compile_definitions(Graft::petsc INTERFACE PETSC_FUNCTION_NAME_CXX=__func__ PETSC_CXX_RESTRICT=__restrict)
endif()
