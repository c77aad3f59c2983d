# Random programs, played plain and behind the launcher. For longer runs, see compare.py --help.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(random_program ${sources})
target_link_libraries(random_program PRIVATE Graft::petsc)
target_compile_options(random_program PRIVATE -O0) # the time goes into PETSc

function(add_comparison name)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/mpi-env.sh ${Python3_EXECUTABLE} -B compare.py
                                --program $<TARGET_FILE:random_program> ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" LABELS cli TIMEOUT 600)
endfunction()

set(environment GRAFT_TEST_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} GRAFT_TEST_MPIRUN=${MPIEXEC_EXECUTABLE} ${share_cores})
add_comparison(differential --seeds 100)
foreach(size 4 2 3)
  add_comparison(differential.groups-of-${size} --first-seed ${size}000 --seeds 50 --ranks 4
                 -- -graft_ranks_per_device ${size})
endforeach()
