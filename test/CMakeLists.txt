find_package(Catch2 REQUIRED)

add_library(test_runner OBJECT runner/runner.cpp)
target_include_directories(test_runner PUBLIC runner)
target_link_libraries(test_runner PUBLIC Catch2::Catch2)
target_compile_options(test_runner PRIVATE -O0)
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_compile_definitions(test_runner PUBLIC GRAFT_CATCH2_V3)
endif()

# Linked with -Bsymbolic-functions, a library has no relocations for the functions that it defines.
list(GET PETSC_LINK_LIBRARIES 0 petsc_library)
execute_process(COMMAND ${CMAKE_READELF} --relocs --wide ${petsc_library} COMMAND grep -c -w VecScatterBegin
                OUTPUT_VARIABLE petsc_relocations OUTPUT_STRIP_TRAILING_WHITESPACE)
string(COMPARE EQUAL "${petsc_relocations}" 0 petsc_binds_itself)

# The suite has a folder for each of src's, and its fixtures in support.
set(folders support device sparse precond comm vec mat pc ksp plugin)
list(TRANSFORM folders APPEND /*.cpp)
file(GLOB sources CONFIGURE_DEPENDS ${folders})
add_executable(graft-tests ${sources} differential/solves/pressure.cpp)
target_include_directories(graft-tests PRIVATE . support)
target_link_libraries(graft-tests PRIVATE graft Graft::petsc test_runner ${CMAKE_DL_LIBS})
target_compile_definitions(graft-tests PRIVATE GRAFT_PETSC_BINDS_ITSELF=${petsc_binds_itself})
if(TARGET Graft::slepc)
  target_sources(graft-tests PRIVATE slepc/fixtures.cpp slepc/slepc_test.cpp slepc/transformations_test.cpp)
  target_link_libraries(graft-tests PRIVATE Graft::slepc)
endif()
# The library does not export these.
set(unexported plan/blocker.cpp plugin/advice.cpp plugin/placement.cpp petsc/hints.cpp)
list(TRANSFORM unexported PREPEND ${PROJECT_SOURCE_DIR}/src/)
target_sources(graft-tests PRIVATE ${unexported})
set_source_files_properties(comm/counts_test.cpp plugin/advice_test.cpp plugin/placement_test.cpp ${unexported}
                            PROPERTIES INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/src;${PROJECT_BINARY_DIR}/src/generated")
target_compile_options(graft-tests PRIVATE -O0) # the time goes into compiling the tests, not into running them

graft_precompile(graft-tests support/framework.hpp)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# Ranks and threads outnumber the cores, so none may spin or be pinned.
set(share_cores OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1 OMP_WAIT_POLICY=passive)

# Adds one run of the suite, labelled with its back end. ONLY is a Catch2 test spec; OPTIONS go to PETSc.
function(graft_add_suite name backend ranks)
  cmake_parse_arguments(PARSE_ARGV 3 run "" "ONLY;THREADS" "OPTIONS")
  set(command $<TARGET_FILE:graft-tests> ${run_ONLY})
  if(ranks GREATER 1)
    set(command ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS} ${command} "~[serial]~[.]")
  endif()
  if(NOT run_THREADS)
    set(run_THREADS 1)
  endif()
  set(labels ${backend})
  if(backend STREQUAL "cuda")
    list(APPEND labels gpu)
  endif()
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/scripts/mpi-env.sh ${command}
                                -- -graft_backend ${backend} ${run_OPTIONS})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${share_cores};OMP_NUM_THREADS=${run_THREADS}"
                       LABELS "${labels}" PROCESSORS ${ranks} SKIP_RETURN_CODE 125 TIMEOUT 900)
endfunction()

foreach(backend checked host cuda)
  graft_add_suite(${backend}-1-rank ${backend} 1)
  graft_add_suite(${backend}-3-ranks ${backend} 3)
  graft_add_suite(${backend}-unfused ${backend} 1 ONLY "~[format]~[.]" OPTIONS -graft_fuse 0)
endforeach()
graft_add_suite(checked-no-redirects-1-rank checked 1 OPTIONS -graft_redirects 0)
graft_add_suite(checked-no-redirects-3-ranks checked 3 ONLY "[adopt]" OPTIONS -graft_redirects 0)
# The cost model is on by default only where there is a GPU.
if(TARGET Graft::slepc)
  graft_add_suite(checked-weighing checked 1 ONLY "[slepc]" OPTIONS -graft_if_faster 1)
endif()
graft_add_suite(host-2-threads host 1 THREADS 2)
graft_add_suite(checked-alone-jacobi checked 1 ONLY "[alone-jacobi]")
graft_add_suite(checked-alone-gamg checked 1 ONLY "[alone-gamg]")
graft_add_suite(checked-amg-8-ranks checked 8 ONLY "[amg-ranks]")
graft_add_suite(checked-sharing-4-ranks checked 4 ONLY "[sharing]")
graft_add_suite(cuda-large cuda 1 ONLY "[large]")

# The whole suite covers 1 and 3 ranks over shared memory. Other MPIs ignore these settings.
set(loopback OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=127.0.0.1/8)
foreach(backend checked cuda)
  foreach(ranks 2 4 5)
    graft_add_suite(${backend}-scatter-${ranks}-ranks ${backend} ${ranks} ONLY "[random-scatter]")
  endforeach()
  foreach(ranks 2 3 4 5)
    graft_add_suite(${backend}-scatter-tcp-${ranks}-ranks ${backend} ${ranks} ONLY "[random-scatter]")
    set_property(TEST ${backend}-scatter-tcp-${ranks}-ranks APPEND PROPERTY ENVIRONMENT ${loopback})
  endforeach()
endforeach()
graft_add_suite(host-2-threads-scatter host 3 ONLY "[scatter]" THREADS 2)
if(GRAFT_PETSC_HAVE_CUDA)
  set(peer -test_peer_mat_type aijcusparse -test_peer_vec_type cuda -use_gpu_aware_mpi 0)
  graft_add_suite(beside-petsc-gpu-1-rank cuda 1 ONLY "[petsc-gpu]" OPTIONS ${peer})
  graft_add_suite(beside-petsc-gpu-3-ranks cuda 3 ONLY "[petsc-gpu]" OPTIONS ${peer})
endif()
add_subdirectory(backend)
add_subdirectory(plan)
add_subdirectory(cuda)
add_subdirectory(kokkos)

if(TARGET device_assembly)
  add_test(NAME cuda-example COMMAND ${PROJECT_SOURCE_DIR}/scripts/mpi-env.sh $<TARGET_FILE:device_assembly> -n 64)
  set_tests_properties(cuda-example PROPERTIES LABELS "cuda;gpu" SKIP_RETURN_CODE 77 TIMEOUT 120)
endif()
add_subdirectory(cli)
add_subdirectory(differential)
