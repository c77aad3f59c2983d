add_executable(graft-run graft_run.c)
target_compile_definitions(graft-run PRIVATE _GNU_SOURCE GRAFT_VERSION="${PROJECT_VERSION}")
install(TARGETS graft-run RUNTIME DESTINATION bin)

# What --check runs. The first links no PETSc, so it starts where that is missing, and can load a program's own.
add_executable(graft-check check.cpp check_program.cpp shell.cpp ${PROJECT_SOURCE_DIR}/src/plugin/front/build_check.cpp)
target_include_directories(graft-check SYSTEM PRIVATE ${GRAFT_PETSC_INCLUDES})
target_compile_definitions(graft-check PRIVATE GRAFT_VERSION="${PROJECT_VERSION}"
                           GRAFT_HAS_SLEPC=$<BOOL:${GRAFT_SLEPC_INCLUDES}> GRAFT_HAS_METIS=$<BOOL:${GRAFT_METIS_LIBRARY}>
                           $<TARGET_PROPERTY:Graft::petsc,INTERFACE_COMPILE_DEFINITIONS>)
target_link_libraries(graft-check PRIVATE graft_seam ${CMAKE_DL_LIBS})
add_executable(graft-check-solve check_solve.c)
target_compile_definitions(graft-check-solve PRIVATE _GNU_SOURCE)
target_link_libraries(graft-check-solve PRIVATE graft ${CMAKE_DL_LIBS})
set_target_properties(graft-check graft-check-solve PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set_property(TARGET graft-check-solve PROPERTY INSTALL_RPATH "$ORIGIN" ${CMAKE_INSTALL_RPATH})
install(TARGETS graft-check graft-check-solve RUNTIME DESTINATION lib)
