# Turns CUDA on if there is a compiler for it. Without one Graft still builds, and runs on its host back end.

option(GRAFT_CUDA "Build the cuda back end if nvcc is found" ON)

include(CheckLanguage)
if(GRAFT_CUDA)
  check_language(CUDA)
endif()
if(NOT GRAFT_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "Building without CUDA: there will be no cuda back end")
  return()
endif()

execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE banner)
if(banner MATCHES "release ([0-9.]+)" AND CMAKE_MATCH_1 VERSION_LESS 12)
  message(FATAL_ERROR "CUDA ${CMAKE_MATCH_1} is too old: Graft works with CUDA 12 or 13, or with -DGRAFT_CUDA=OFF.")
endif()

if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  # Those of V100, T4, A100 (which serves all 8.x), H100, B200 and RTX 50 that this nvcc knows. A driver compiles the
  # PTX of 90 for any other GPU that is newer.
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  set(common 90-virtual)
  foreach(generation 70 75 80 90 100 120)
    if(known MATCHES "sm_${generation}\n")
      list(APPEND common ${generation}-real)
    endif()
  endforeach()
  set(CMAKE_CUDA_ARCHITECTURES "${common}" CACHE STRING "GPU generations to compile for" FORCE)
endif()
enable_language(CUDA)
message(STATUS "CUDA ${CMAKE_CUDA_COMPILER_VERSION} for ${CMAKE_CUDA_ARCHITECTURES}")
set(GRAFT_HAS_CUDA ON)
