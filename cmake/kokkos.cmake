# Finds Kokkos Kernels, as the target Graft::kokkos, or has another compiler build the module.
#
#   KokkosKernels_ROOT, Kokkos_ROOT, CMAKE_PREFIX_PATH   where they are. The sparse and BLAS components are needed
#   GRAFT_KOKKOS_COMPILER   a compiler for this module alone, such as nvcc_wrapper, hipcc or icpx, also of another CUDA
#   GRAFT_KOKKOS_ARGS       further CMake arguments for that separate build
#
# A static Kokkos must be position-independent. It becomes the module's private copy, apart from the application's.

option(GRAFT_KOKKOS "Build the kokkos back end if Kokkos Kernels is found" ON)
set(GRAFT_KOKKOS_COMPILER "" CACHE STRING "The C++ compiler for the kokkos module, if it needs its own")
set(GRAFT_KOKKOS_ARGS "" CACHE STRING "More CMake arguments for the module's own build, as a list")

if(GRAFT_KOKKOS AND GRAFT_KOKKOS_COMPILER)
  include(ExternalProject)
  string(REPLACE ";" "|" prefixes "${CMAKE_PREFIX_PATH}")
  set(module ${PROJECT_BINARY_DIR}/lib/libgraft_kokkos.so)
  ExternalProject_Add(graft_kokkos
    SOURCE_DIR ${PROJECT_SOURCE_DIR}/src/backend/kokkos
    PREFIX ${PROJECT_BINARY_DIR}/kokkos
    LIST_SEPARATOR |
    CMAKE_ARGS -DCMAKE_CXX_COMPILER=${GRAFT_KOKKOS_COMPILER} -DCMAKE_BUILD_TYPE=${CMAKE_BUILD_TYPE}
               -DGRAFT_BUILD=${PROJECT_BINARY_DIR} -DGRAFT_BENCH=${GRAFT_BENCH} -DCMAKE_PREFIX_PATH=${prefixes}
               -DKokkosKernels_ROOT=${KokkosKernels_ROOT} -DKokkos_ROOT=${Kokkos_ROOT} ${GRAFT_KOKKOS_ARGS}
    BUILD_ALWAYS ON
    BUILD_BYPRODUCTS ${module}
    INSTALL_COMMAND "")
  install(FILES ${module} DESTINATION lib)
  return()
endif()

if(GRAFT_KOKKOS)
  # Debian installs Kokkos Kernels without Kokkos, and loading its package file is then an error.
  find_path(kernels_alone KokkosKernelsConfig.cmake PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}/cmake/KokkosKernels
            NO_DEFAULT_PATH NO_CACHE)
  set(ignored ${CMAKE_IGNORE_PATH})
  if(kernels_alone AND NOT EXISTS ${kernels_alone}/../Kokkos)
    list(APPEND CMAKE_IGNORE_PATH ${kernels_alone} /lib/${CMAKE_LIBRARY_ARCHITECTURE}/cmake/KokkosKernels)
  endif()
  find_package(KokkosKernels QUIET)
  set(CMAKE_IGNORE_PATH ${ignored})
endif()
if(NOT GRAFT_KOKKOS OR NOT KokkosKernels_FOUND)
  message(STATUS "Building without Kokkos Kernels: there will be no kokkos back end")
  return()
endif()
message(STATUS "Kokkos Kernels: ${KokkosKernels_DIR}")

add_library(Graft::kokkos INTERFACE IMPORTED)
if(TARGET Kokkos::kokkoskernels)
  target_link_libraries(Graft::kokkos INTERFACE Kokkos::kokkoskernels)
  set(libraries Kokkos::kokkoscore)
else()
  # As a part of an older Trilinos it has variables, and no target that carries its headers.
  target_include_directories(Graft::kokkos INTERFACE ${KokkosKernels_INCLUDE_DIRS} ${KokkosKernels_TPL_INCLUDE_DIRS})
  target_link_libraries(Graft::kokkos INTERFACE ${KokkosKernels_LIBRARIES})
  set(libraries ${KokkosKernels_LIBRARIES})
endif()

set(GRAFT_KOKKOS_IS_STATIC OFF)
list(GET libraries -1 core)
if(TARGET ${core})
  get_target_property(kind ${core} TYPE)
  string(COMPARE EQUAL ${kind} STATIC_LIBRARY GRAFT_KOKKOS_IS_STATIC)
endif()
