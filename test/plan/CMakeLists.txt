# The planner is tested with no PETSc, no MPI and no back end.
file(GLOB planner CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/plan/*.cpp)
add_executable(graft-plan-tests main.cpp placement_test.cpp plan_test.cpp ${planner})
target_link_libraries(graft-plan-tests PRIVATE graft_seam test_runner)
target_compile_definitions(graft-plan-tests PRIVATE GRAFT_MANUAL="${PROJECT_SOURCE_DIR}/docs/guide.md")
target_compile_options(graft-plan-tests PRIVATE -O0)
add_test(NAME plan COMMAND graft-plan-tests)
