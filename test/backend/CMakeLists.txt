# Tests of the folders that know no PETSc. The program links neither that nor MPI.
file(GLOB sources CONFIGURE_DEPENDS *.cpp ../direct/*.cpp)
add_executable(graft-core-tests ${sources})
target_link_libraries(graft-core-tests PRIVATE graft_core test_runner ${CMAKE_DL_LIBS})
target_include_directories(graft-core-tests PRIVATE .)
target_compile_options(graft-core-tests PRIVATE -O0)
add_dependencies(graft-core-tests graft) # for the modules

foreach(backend checked host cuda kokkos)
  add_test(NAME ${backend}-core COMMAND graft-core-tests ${backend})
  set_tests_properties(${backend}-core PROPERTIES LABELS ${backend} SKIP_RETURN_CODE 125 TIMEOUT 120)
endforeach()
set_property(TEST cuda-core APPEND PROPERTY LABELS gpu)
