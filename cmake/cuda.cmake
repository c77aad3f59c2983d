# Turns CUDA on if there is a compiler for it. Without one Graft still builds, and runs on its host back end.

option(GRAFT_CUDA "Build the cuda back end if nvcc is found" ON)

include(CheckLanguage)
if(GRAFT_CUDA)
  check_language(CUDA)
endif()
if(GRAFT_CUDA AND CMAKE_CUDA_COMPILER)
  # A100 and H100, and PTX that the driver compiles for any later GPU.
  set(CMAKE_CUDA_ARCHITECTURES "80-real;90" CACHE STRING "GPU generations to compile for")
  enable_language(CUDA)
  set(GRAFT_HAS_CUDA ON)
else()
  message(STATUS "Building without CUDA: Graft will run on its host back end")
endif()
