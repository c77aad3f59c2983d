set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
configure_file(backend/config.hpp.in generated/backend/config.hpp)

# What a back end may include: nothing of PETSc or MPI.
add_library(graft_seam INTERFACE)
target_include_directories(graft_seam INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/generated)
include(../cmake/exact_sums.cmake)

file(GLOB core_sources CONFIGURE_DEPENDS backend/host/*.cpp backend/checked/*.cpp device/*.cpp sparse/*.cpp
     precond/*.cpp precond/amg/*.cpp direct/*.cpp direct/ordering/*.cpp)
add_library(graft_core OBJECT ${core_sources})
target_link_libraries(graft_core PUBLIC graft_seam)
graft_precompile(graft_core <algorithm> <map> <optional> <unordered_map> device/buffer.hpp)
if(GRAFT_METIS_LIBRARY)
  target_compile_definitions(graft_core PRIVATE GRAFT_METIS_LIBRARY="${GRAFT_METIS_LIBRARY}")
  set_source_files_properties(direct/ordering/metis.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                              COMPILE_DEFINITIONS GRAFT_METIS_HEADER="${METIS_INCLUDE_DIR}/metis.h")
endif()
# A build that optimises nothing would spend its tests in the loops over kernels.
option(GRAFT_OPTIMISE_LOOPS "Optimise the CPU back ends' loops in any type of build" OFF)
if(GRAFT_OPTIMISE_LOOPS)
  set_source_files_properties(backend/host/loops.cpp backend/host/teams.cpp backend/checked/checked_backend.cpp
                              backend/checked/checked_sweep.cpp backend/checked/guarded_memory.cpp
                              PROPERTIES COMPILE_OPTIONS -O1 SKIP_PRECOMPILE_HEADERS ON)
endif()
find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(graft_core PRIVATE OpenMP::OpenMP_CXX)
else()
  target_compile_options(graft_core PRIVATE -Wno-unknown-pragmas)
endif()

file(GLOB plugin_sources CONFIGURE_DEPENDS plan/*.cpp petsc/*.cpp comm/*.cpp vec/*.cpp mat/*.cpp pc/*.cpp pc/amg/*.cpp ksp/*.cpp
     pc/direct/*.cpp vec/shared/*.cpp mat/assembly/*.cpp mat/dense/*.cpp mat/direct/*.cpp mat/shared/*.cpp plugin/*.cpp)
add_library(graft_plugin MODULE ${plugin_sources})
target_link_libraries(graft_plugin PRIVATE Graft::petsc graft_core ${CMAKE_DL_LIBS})
# Only its headers: Graft looks for the library in the running program.
if(GRAFT_SLEPC_INCLUDES)
  file(GLOB slepc_sources CONFIGURE_DEPENDS slepc/*.cpp)
  target_sources(graft_plugin PRIVATE ${slepc_sources})
  target_include_directories(graft_plugin SYSTEM PRIVATE ${GRAFT_SLEPC_INCLUDES})
  target_compile_definitions(graft_plugin PRIVATE GRAFT_SLEPC)
endif()
# A PETSc from conda may have GNU libiconv beside it, whose header then hides the C library's.
find_library(petsc_iconv iconv PATHS ${PETSC_LIBRARY_DIRS} NO_DEFAULT_PATH NO_CACHE)
if(petsc_iconv)
  target_link_libraries(graft_plugin PRIVATE ${petsc_iconv})
endif()
# PETSc's tables of operations are also read as lists of pointers.
target_compile_options(graft_plugin PRIVATE -fno-strict-aliasing)
graft_precompile(graft_plugin <algorithm> <iomanip> <list> <numeric> <sstream> <unordered_map> device/mirror.hpp
                 petsc/boundary.hpp sparse/device_matrix.hpp <petsc/private/kspimpl.h> <petsc/private/pcimpl.h>)

# What programs load or link. It takes PETSc's headers, and none of its libraries.
file(GLOB front_sources CONFIGURE_DEPENDS plugin/front/*.cpp)
add_library(graft SHARED ${front_sources})
target_include_directories(graft SYSTEM PRIVATE ${GRAFT_PETSC_INCLUDES})
target_compile_definitions(graft PRIVATE $<TARGET_PROPERTY:Graft::petsc,INTERFACE_COMPILE_DEFINITIONS>)
target_link_libraries(graft INTERFACE Graft::petsc PRIVATE graft_seam ${CMAKE_DL_LIBS})
target_link_options(graft PRIVATE -Wl,-z,defs)
add_dependencies(graft graft_plugin)

file(STRINGS ${petsc_conf} line REGEX "^#define PETSC_USE_VISIBILITY_CXX ")
foreach(library graft graft_plugin)
  target_include_directories(${library} PUBLIC ${PROJECT_SOURCE_DIR}/include)
  # Without this PETSC_EXTERN exports nothing, as in a PETSc configured without C++ or without visibility.
  if(NOT line)
    target_compile_definitions(${library} PRIVATE PETSC_USE_VISIBILITY_CXX=1)
  endif()
  # PetscFinalize unloads its plugins while their callbacks are still registered.
  target_link_options(${library} PRIVATE -Wl,-z,nodelete)
endforeach()
install(TARGETS graft graft_plugin LIBRARY DESTINATION lib)
install(FILES ${PROJECT_SOURCE_DIR}/include/graft.h DESTINATION include)

if(GRAFT_HAS_CUDA)
  add_subdirectory(backend/cuda)
  add_dependencies(graft graft_cuda)
endif()
if(TARGET Graft::kokkos)
  add_subdirectory(backend/kokkos)
endif()
