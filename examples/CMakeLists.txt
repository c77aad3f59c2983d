# These link PETSc alone: they stand for a user's program, which knows nothing of Graft.
add_executable(diffusion diffusion.c timed_solve.c)
add_executable(solve solve.c timed_solve.c matrix_file.c matrix_market.c petsc_binary.c text_lines.c)
target_link_libraries(diffusion PRIVATE Graft::petsc)
target_link_libraries(solve PRIVATE Graft::petsc)
find_package(ZLIB)
find_package(BZip2)
if(ZLIB_FOUND AND BZIP2_FOUND)
  target_sources(solve PRIVATE unpack.c)
  target_compile_definitions(solve PRIVATE HAVE_UNPACK _GNU_SOURCE)
  target_link_libraries(solve PRIVATE ZLIB::ZLIB BZip2::BZip2)
endif()
install(TARGETS diffusion solve RUNTIME DESTINATION libexec/graft)
# The rest are not installed.
if(SKBUILD)
  return()
endif()

if(TARGET Graft::slepc)
  add_executable(eigenvalues clients/eigenvalues.c)
  target_link_libraries(eigenvalues PRIVATE Graft::slepc)
endif()

# This one links Graft, for its gather and its counters.
add_executable(halo halo.c)
target_link_libraries(halo PRIVATE graft)

# This one has kernels of its own, in real arithmetic, and calls Graft.
if(GRAFT_HAS_CUDA AND NOT GRAFT_PETSC_USE_COMPLEX)
  add_executable(device_assembly device_assembly.cu)
  set_target_properties(device_assembly PROPERTIES CUDA_STANDARD 17)
  target_link_libraries(device_assembly PRIVATE graft)
endif()
