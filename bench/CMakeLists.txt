find_package(OpenMP REQUIRED COMPONENTS CXX)

add_library(bench_workloads OBJECT elements.cpp mesh.cpp workloads.cpp)
target_link_libraries(bench_workloads PUBLIC Graft::petsc OpenMP::OpenMP_CXX)

add_executable(graft-bench contender.cpp direct_product.cpp direct_solve.cpp main.cpp product.cpp record.cpp
                           solution.cpp solve.cpp timing.cpp)
target_link_libraries(graft-bench PRIVATE graft graft_seam bench_workloads ${CMAKE_DL_LIBS})

if(GRAFT_HAS_CUDA AND NOT GRAFT_PETSC_USE_COMPLEX AND NOT GRAFT_PETSC_USE_REAL_SINGLE)
  find_package(CUDAToolkit REQUIRED)
  add_executable(graft-bench-products sparse_products.cpp)
  target_link_libraries(graft-bench-products PRIVATE graft_core bench_workloads CUDA::cusparse ${CMAKE_DL_LIBS})
  add_library(bench_bsr MODULE cusparse/bsr.cpp)
  target_link_libraries(bench_bsr PRIVATE graft_seam CUDA::cusparse CUDA::cudart_static)

  # cuDSS is a peer, which is timed if CUDSS_ROOT names it.
  find_path(CUDSS_INCLUDE_DIR cudss.h HINTS ${CUDSS_ROOT} ENV CUDSS_ROOT PATH_SUFFIXES include)
  find_library(CUDSS_LIBRARY libcudss.so.1 HINTS ${CUDSS_INCLUDE_DIR}/../lib)
  if(CUDSS_INCLUDE_DIR AND CUDSS_LIBRARY)
    add_library(bench_cudss MODULE cudss/factorisation.cpp)
    target_include_directories(bench_cudss PRIVATE .)
    target_include_directories(bench_cudss SYSTEM PRIVATE ${CUDSS_INCLUDE_DIR})
    target_link_libraries(bench_cudss PRIVATE Graft::petsc ${CUDSS_LIBRARY} CUDA::cudart_static)
  endif()
endif()

# Some of them are for real numbers in double precision only.
include(${PROJECT_SOURCE_DIR}/cmake/tutorials.cmake)
set(reaction ts/tutorials/advection-diffusion-reaction)
if(GRAFT_PETSC_EXAMPLES AND NOT GRAFT_PETSC_USE_COMPLEX AND NOT GRAFT_PETSC_USE_REAL_SINGLE)
  graft_add_tutorial(ksp-ex43 ksp-ex43 ksp/ksp/tutorials/ex43.c)
  graft_add_tutorial(ksp-ex45 ksp-ex45 ksp/ksp/tutorials/ex45.c)
  graft_add_tutorial(ksp-ex56 ksp-ex56 ksp/ksp/tutorials/ex56.c)
  graft_add_tutorial(snes-ex5 snes-ex5 snes/tutorials/ex5.c)
  graft_add_tutorial(snes-ex19 snes-ex19 snes/tutorials/ex19.c)
  graft_add_tutorial(ts-ex5 ts-ex5 ${reaction}/ex5.c ${reaction}/reaction_diffusion.c)
  if(GRAFT_SLEPC_SOURCES)
    graft_add_tutorial(eps-ex19 eps-ex19 ${GRAFT_SLEPC_SOURCES}/eps/tutorials/ex19.c)
    target_link_libraries(eps-ex19 PRIVATE Graft::slepc)
  endif()
endif()

if(GRAFT_TESTS)
  enable_testing()
  add_test(NAME bench COMMAND python3 ${PROJECT_SOURCE_DIR}/test/bench/test_bench.py ${PROJECT_BINARY_DIR})
  set_tests_properties(bench PROPERTIES ENVIRONMENT PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR})
endif()
