find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(bench_workloads OBJECT mesh.cpp workloads.cpp)
target_link_libraries(bench_workloads PUBLIC Graft::petsc OpenMP::OpenMP_CXX)

add_executable(graft-bench contender.cpp direct_product.cpp main.cpp product.cpp record.cpp solution.cpp solve.cpp
                           timing.cpp)
target_link_libraries(graft-bench PRIVATE graft graft_seam bench_workloads ${CMAKE_DL_LIBS})

if(GRAFT_HAS_CUDA AND NOT GRAFT_PETSC_USE_COMPLEX AND NOT GRAFT_PETSC_USE_REAL_SINGLE)
  find_package(CUDAToolkit REQUIRED)
  add_executable(graft-bench-products sparse_products.cpp)
  target_link_libraries(graft-bench-products PRIVATE graft_core bench_workloads CUDA::cusparse ${CMAKE_DL_LIBS})
endif()

if(GRAFT_TESTS)
  enable_testing()
  add_test(NAME bench COMMAND python3 ${PROJECT_SOURCE_DIR}/test/bench/test_bench.py ${PROJECT_BINARY_DIR})
  set_tests_properties(bench PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})
endif()
