# The suite on the kokkos back end, and an application that uses Kokkos itself.
if(NOT TARGET graft_kokkos)
  add_test(NAME kokkos-not-built COMMAND sh -c "exit 77")
  set_tests_properties(kokkos-not-built PROPERTIES LABELS kokkos SKIP_RETURN_CODE 77)
  return()
endif()

add_dependencies(graft-tests graft_kokkos)
graft_add_suite(kokkos-1-rank kokkos 1)
graft_add_suite(kokkos-3-ranks kokkos 3 ONLY "~[sharing]")

if(TARGET Graft::kokkos)
  add_executable(kokkos-application application.cpp)
  target_link_libraries(kokkos-application PRIVATE graft Graft::petsc Graft::kokkos)
  target_compile_definitions(kokkos-application PRIVATE SHARES_KOKKOS=$<NOT:$<BOOL:${GRAFT_KOKKOS_IS_STATIC}>>)
  target_compile_options(kokkos-application PRIVATE -O0)
  add_dependencies(kokkos-application graft_kokkos)
  foreach(order around-petsc within-petsc before-objects-end petsc-twice)
    add_test(NAME kokkos-${order} COMMAND ${PROJECT_SOURCE_DIR}/scripts/mpi-env.sh $<TARGET_FILE:kokkos-application>
                                          ${order} -graft_backend kokkos)
    set_tests_properties(kokkos-${order} PROPERTIES LABELS kokkos TIMEOUT 60)
  endforeach()
endif()
