# Random programs, played plain and behind the launcher. For longer runs, see compare.py --help.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

add_library(random_player OBJECT player.cpp transcript.cpp)
target_link_libraries(random_player PUBLIC Graft::petsc)
target_compile_options(random_player PUBLIC -O0) # the time goes into PETSc

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(player|transcript)\\.cpp$")
add_executable(random_program ${sources})
file(GLOB sources CONFIGURE_DEPENDS solves/*.cpp)
add_executable(random_solves ${sources})
foreach(program random_program random_solves)
  target_link_libraries(${program} PRIVATE random_player)
endforeach()

function(add_comparison name program)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/mpi-env.sh ${Python3_EXECUTABLE} -B compare.py
                                --program $<TARGET_FILE:${program}> ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" LABELS cli TIMEOUT 600)
endfunction()

set(environment GRAFT_TEST_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} GRAFT_TEST_MPIRUN=${MPIEXEC_EXECUTABLE} ${share_cores})
add_comparison(differential random_program --seeds 100)
foreach(size 4 2 3)
  add_comparison(differential.groups-of-${size} random_program --first-seed ${size}000 --seeds 50 --ranks 4
                 -- -graft_ranks_per_device ${size})
endforeach()

# Those that reach Graft's multigrid where it stands in.
set(served --served-share 0.25 -- -graft_amg_rows 0)
add_comparison(differential.solves random_solves --seeds 50 ${served})
add_comparison(differential.solves.groups random_solves --first-seed 1000 --seeds 30 --ranks 3 ${served}
               -graft_ranks_per_device 2)

# With floating-point traps, and with the cost model.
add_comparison(differential.traps random_program --first-seed 5000 --seeds 30 --ranks 2 --device-share 0
               -- -fp_trap -graft_if_faster 1 -graft_adopt_rows -1 -graft_ranks_per_device 2)
add_comparison(differential.solves.traps random_solves --first-seed 2000 --seeds 20 --ranks 1 ${served} -fp_trap)
