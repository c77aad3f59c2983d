find_package(OpenMP REQUIRED COMPONENTS CXX)

add_executable(graft-bench contender.cpp direct_product.cpp main.cpp mesh.cpp product.cpp record.cpp solution.cpp
                           solve.cpp timing.cpp workloads.cpp)
target_link_libraries(graft-bench PRIVATE graft graft_seam Graft::petsc OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})

if(GRAFT_TESTS)
  enable_testing()
  add_test(NAME bench COMMAND python3 ${PROJECT_SOURCE_DIR}/test/bench/test_bench.py ${PROJECT_BINARY_DIR})
  set_tests_properties(bench PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})
endif()
