# Tests of the launcher, the examples and the options, which run them as a user does.
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

list(JOIN PETSC_LINK_LIBRARIES "|" petsc_libraries)
list(JOIN PETSC_INCLUDE_DIRS "|" petsc_includes)

function(add_cli_test name)
  add_test(NAME cli.${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/mpi-env.sh ${Python3_EXECUTABLE} -B ${ARGN}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set(environment GRAFT_TEST_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY} GRAFT_TEST_MPIRUN=${MPIEXEC_EXECUTABLE}
                  GRAFT_TEST_COMPLEX=${GRAFT_PETSC_USE_COMPLEX} GRAFT_TEST_SINGLE=${GRAFT_PETSC_USE_REAL_SINGLE}
                  GRAFT_TEST_PETSC_DIR=${PETSC_DIR} GRAFT_TEST_PETSC_LIBRARIES=${petsc_libraries}
                  GRAFT_TEST_PETSC_INCLUDES=${petsc_includes} GRAFT_TEST_PETSC_CONFIGURATION=${petsc_conf}
                  GRAFT_TEST_BINDS_ITSELF=${petsc_binds_itself})
  set_tests_properties(cli.${name} PROPERTIES ENVIRONMENT "${environment}" LABELS cli SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

foreach(topic launcher options report examples ranks matrix_market petsc_binary metis setup configure install lifetime
              nested released layers multigrid sharing solvers grids check machines cards scaling hosts summary estimate
              manual overhead)
  add_cli_test(${topic} test_${topic}.py)
endforeach()
foreach(client Petsc4py Dolfinx Fortran Slepc)
  string(TOLOWER ${client} name)
  add_cli_test(clients.${name} test_clients.py ${client})
endforeach()
foreach(client Petsc4py Slepc4py Dolfinx)
  string(TOLOWER ${client} name)
  add_cli_test(direct.${name} test_direct_clients.py ${client})
endforeach()
add_cli_test(python.module test_python.py Module)
add_cli_test(python.pip test_python.py Pip)
set_tests_properties(cli.python.pip PROPERTIES PROCESSORS 2 TIMEOUT 1000)

foreach(program restart nested solver_cases springs machines habits)
  add_executable(${program} ${program}.c)
  target_link_libraries(${program} PRIVATE Graft::petsc ${CMAKE_DL_LIBS})
endforeach()
add_executable(habits_without_ksp habits.c)
target_link_libraries(habits_without_ksp PRIVATE Graft::petsc)
target_compile_definitions(habits_without_ksp PRIVATE WITHOUT_KSP)
target_compile_definitions(machines PRIVATE _GNU_SOURCE)
add_executable(unbound unbound.cpp)
target_link_libraries(unbound PRIVATE graft_seam ${CMAKE_DL_LIBS})

# The tests preload these. The pretended driver is built under the names of two libraries.
add_library(count_messages MODULE count_messages.c)
target_link_libraries(count_messages PRIVATE Graft::petsc)
add_library(count_walks MODULE count_walks.c)
target_compile_definitions(count_walks PRIVATE _GNU_SOURCE)
target_compile_options(count_walks PRIVATE -O2)
target_link_libraries(count_walks PRIVATE ${CMAKE_DL_LIBS})
foreach(library cuda nvidia-ml)
  add_library(pretended_${library} MODULE pretended_driver.c)
  target_link_options(pretended_${library} PRIVATE LINKER:-soname,lib${library}.so.1)
endforeach()
set_target_properties(count_messages count_walks pretended_cuda pretended_nvidia-ml
                      PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(difference version debugging device)
  add_library(other_${difference} MODULE other_petsc.c)
  target_compile_definitions(other_${difference} PRIVATE OTHER_${difference})
  target_include_directories(other_${difference} SYSTEM PRIVATE ${PETSC_INCLUDE_DIRS})
  target_link_libraries(other_${difference} PRIVATE -Wl,--no-as-needed Graft::petsc)
  set_target_properties(other_${difference} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()

include(${PROJECT_SOURCE_DIR}/cmake/tutorials.cmake)
if(tutorials)
  add_custom_target(tutorials)
  if(GRAFT_PETSC_EXAMPLES AND NOT GRAFT_PETSC_USE_COMPLEX)
    set(nonlinear_tutorials ex9 ex13)
  endif()
  foreach(name ex2 ex23 ex46 ex45 ex34 ex56)
    graft_add_tutorial(tutorial_${name} ${name} ksp/ksp/tutorials/${name}.c)
    add_dependencies(tutorials tutorial_${name})
  endforeach()
  foreach(name ${nonlinear_tutorials})
    graft_add_tutorial(tutorial_snes_${name} snes-${name} snes/tutorials/${name}.c)
  endforeach()
else()
  message(STATUS "PETSc's KSP tutorials were not found: their tests will be skipped")
endif()

set(compare compare_with_stock.py --bin ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} --ranks 1,3)
add_cli_test(stock.tutorials ${compare} --backend checked,host --programs ex2,ex23,ex45,ex46 --jobs 2)
add_cli_test(stock.examples ${compare} --backend checked,host --programs diffusion,solve --ksp cg)
add_cli_test(stock.mdual ${compare} --backend checked --programs mdual --ranks 3)
add_cli_test(stock.cuda ${compare} --backend cuda)
set_tests_properties(cli.stock.cuda PROPERTIES LABELS "cli;gpu")
