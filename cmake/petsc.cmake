# Finds the PETSc that PETSC_DIR (with PETSC_ARCH) or else pkg-config names, and the MPI under it.
# Defines the target Graft::petsc, and GRAFT_PETSC_<NAME> for the configuration macros below.

find_package(PkgConfig REQUIRED)
set(PETSC_DIR "$ENV{PETSC_DIR}" CACHE PATH "PETSc's root; empty to ask pkg-config")
set(PETSC_ARCH "$ENV{PETSC_ARCH}" CACHE STRING "PETSc's build folder, for one that is not installed")

if(PETSC_DIR)
  find_file(petsc_pc NAMES PETSc.pc petsc.pc NO_DEFAULT_PATH NO_CACHE
            PATHS "${PETSC_DIR}/${PETSC_ARCH}/lib/pkgconfig" "${PETSC_DIR}/lib/pkgconfig")
  if(NOT petsc_pc)
    message(FATAL_ERROR "PETSC_DIR=${PETSC_DIR} holds no lib/pkgconfig/PETSc.pc: name a built PETSc, or unset it.")
  endif()
  get_filename_component(petsc_pc_dir "${petsc_pc}" DIRECTORY)
  get_filename_component(petsc_pc_name "${petsc_pc}" NAME_WE)
  set(ENV{PKG_CONFIG_PATH} "${petsc_pc_dir}:$ENV{PKG_CONFIG_PATH}")
  pkg_check_modules(PETSC REQUIRED IMPORTED_TARGET ${petsc_pc_name})
else()
  pkg_search_module(PETSC REQUIRED IMPORTED_TARGET PETSc petsc)
endif()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS C)

add_library(Graft::petsc INTERFACE IMPORTED)
target_include_directories(Graft::petsc INTERFACE ${PETSC_INCLUDE_DIRS})
target_link_libraries(Graft::petsc INTERFACE ${PETSC_LINK_LIBRARIES} MPI::MPI_C m)
target_compile_definitions(Graft::petsc INTERFACE OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)

find_file(petsc_conf petscconf.h PATHS ${PETSC_INCLUDE_DIRS} NO_DEFAULT_PATH NO_CACHE REQUIRED)
foreach(name USE_64BIT_INDICES USE_COMPLEX USE_REAL_SINGLE USE_REAL_DOUBLE USE_SHARED_LIBRARIES HAVE_CUDA)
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
endif()

if(GRAFT_PETSC_HAVE_CUDA)
  # Such a PETSc's private headers include CUDA's, and its library wants the driver's NVML.
  add_link_options(-Wl,--allow-shlib-undefined)
endif()
