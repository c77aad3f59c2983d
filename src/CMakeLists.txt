set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
configure_file(backend/config.hpp.in generated/backend/config.hpp)

# What a back end may include: nothing of PETSc or MPI.
add_library(graft_seam INTERFACE)
target_include_directories(graft_seam INTERFACE ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR}/generated)

file(GLOB core_sources CONFIGURE_DEPENDS backend/host/*.cpp backend/checked/*.cpp device/*.cpp sparse/*.cpp
     precond/*.cpp)
add_library(graft_core OBJECT ${core_sources})
target_link_libraries(graft_core PUBLIC graft_seam)
find_package(OpenMP COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(graft_core PRIVATE OpenMP::OpenMP_CXX)
else()
  target_compile_options(graft_core PRIVATE -Wno-unknown-pragmas)
endif()

file(GLOB plugin_sources CONFIGURE_DEPENDS petsc/*.cpp comm/*.cpp vec/*.cpp mat/*.cpp ksp/*.cpp plugin/*.cpp)
add_library(graft SHARED ${plugin_sources})
target_include_directories(graft PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(graft PUBLIC Graft::petsc PRIVATE graft_core ${CMAKE_DL_LIBS})
# PETSc's tables of operations are also read as lists of pointers.
target_compile_options(graft PRIVATE -fno-strict-aliasing)
graft_precompile(graft <algorithm> <sstream> device/mirror.hpp petsc/boundary.hpp)
# Without this PETSC_EXTERN exports nothing, as in a PETSc configured without C++ or without visibility.
file(STRINGS ${petsc_conf} line REGEX "^#define PETSC_USE_VISIBILITY_CXX ")
if(NOT line)
  target_compile_definitions(graft PRIVATE PETSC_USE_VISIBILITY_CXX=1)
endif()
# PetscFinalize unloads its plugins while their callbacks are still registered.
target_link_options(graft PRIVATE -Wl,-z,nodelete)
install(TARGETS graft LIBRARY DESTINATION lib)
install(FILES ${PROJECT_SOURCE_DIR}/include/graft.h DESTINATION include)

if(GRAFT_HAS_CUDA)
  add_subdirectory(backend/cuda)
  add_dependencies(graft graft_cuda)
endif()
if(TARGET Graft::kokkos)
  add_subdirectory(backend/kokkos)
endif()
