# The kokkos module: part of Graft's build, or a project of its own for a Kokkos that needs its own compiler.
cmake_minimum_required(VERSION 3.22)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
  project(GraftKokkos LANGUAGES CXX)
  set(GRAFT_BUILD "" CACHE PATH "The configured build of Graft that gets the module")
  if(NOT EXISTS "${GRAFT_BUILD}/src/generated/backend/config.hpp")
    message(FATAL_ERROR "Set GRAFT_BUILD to a configured build folder of Graft, which knows PETSc's number types.")
  endif()
  set(CMAKE_CXX_STANDARD 17)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${GRAFT_BUILD}/lib)
  include(../../../cmake/kokkos.cmake)
  if(NOT TARGET Graft::kokkos)
    message(FATAL_ERROR "Kokkos Kernels was not found: set KokkosKernels_ROOT to its installation.")
  endif()
  add_library(graft_seam INTERFACE)
  target_include_directories(graft_seam INTERFACE ../.. ${GRAFT_BUILD}/src/generated)
  include(../../../cmake/exact_sums.cmake)
endif()

function(add_kokkos_module name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE graft_seam Graft::kokkos)
  # GCC cannot see that a strip's loads and uses run over the same elements.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  # A shared Kokkos is the application's too, down to the inline variables in its headers. A static one is this
  # module's own, and none of it may bind to another copy.
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET default INSTALL_RPATH_USE_LINK_PATH ON)
  if(GRAFT_KOKKOS_IS_STATIC)
    target_link_options(${name} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                        LINKER:--gc-sections)
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_kokkos_module(graft_kokkos ${sources})
install(TARGETS graft_kokkos LIBRARY DESTINATION lib)

# The benchmark's yardstick is built here because it needs the same compiler.
if(GRAFT_BENCH)
  add_kokkos_module(bench_kokkos ../../../bench/kokkos/direct.cpp)
endif()
