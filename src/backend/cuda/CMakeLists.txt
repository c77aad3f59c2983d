# A module, loaded on first use, so that libgraft.so loads where there is no CUDA.
find_package(CUDAToolkit 12 REQUIRED)

add_library(graft_cuda MODULE
  algorithms.cu
  context.cpp
  cublas.cpp
  cuda_backend.cpp
  cusparse.cpp
  for_each.cu
  jagged_product.cu
  reduction_buffers.cpp
  program.cu
  sliced_product.cu
  strands.cu
  sweep.cu
  teams.cu
  tiled_product.cu)
set_target_properties(graft_cuda PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)
target_link_libraries(graft_cuda PRIVATE graft_seam CUDA::cudart_static ${CMAKE_DL_LIBS})
# It loads cuBLAS and cuSPARSE from here when it needs them.
set_property(TARGET graft_cuda APPEND PROPERTY BUILD_RPATH ${CUDAToolkit_LIBRARY_DIR})
set_property(TARGET graft_cuda APPEND PROPERTY INSTALL_RPATH ${CUDAToolkit_LIBRARY_DIR})
target_compile_options(graft_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wall,-Wextra>")
if(GRAFT_WERROR)
  target_compile_options(graft_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>")
endif()
install(TARGETS graft_cuda LIBRARY DESTINATION lib)
