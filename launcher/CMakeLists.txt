add_executable(graft-run graft_run.c)
target_compile_definitions(graft-run PRIVATE _GNU_SOURCE GRAFT_VERSION="${PROJECT_VERSION}")
install(TARGETS graft-run RUNTIME DESTINATION bin)
