# An application that uses CUDA itself.
if(NOT TARGET graft_cuda)
  add_test(NAME cuda-application-not-built COMMAND sh -c "exit 77")
  set_tests_properties(cuda-application-not-built PROPERTIES LABELS "cuda;gpu" SKIP_RETURN_CODE 77)
  return()
endif()

find_package(CUDAToolkit REQUIRED)
add_executable(cuda-application application.cpp)
target_link_libraries(cuda-application PRIVATE graft CUDA::cudart_static ${CMAKE_DL_LIBS})
# So that Graft finds its claim of a GPU-aware MPI.
set_target_properties(cuda-application PROPERTIES ENABLE_EXPORTS ON)

foreach(scenario own-context other-thread reset exit-handler pending-work unaligned false-claim)
  set(command $<TARGET_FILE:cuda-application> ${scenario})
  if(scenario STREQUAL "false-claim")
    list(PREPEND command ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 ${MPIEXEC_PREFLAGS})
  endif()
  add_test(NAME cuda-${scenario} COMMAND ${PROJECT_SOURCE_DIR}/scripts/mpi-env.sh ${command})
  set_tests_properties(cuda-${scenario} PROPERTIES LABELS "cuda;gpu" SKIP_RETURN_CODE 77 TIMEOUT 60)
endforeach()
