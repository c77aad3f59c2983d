# PETSc's own tutorials, built unmodified and against PETSc alone. `tutorials` is false if there are none. Without
# GRAFT_PETSC_EXAMPLES they are of another release, and only the plainest of KSP's can be relied on to compile.
file(GLOB debian_roots /usr/share/petsc/*/share/petsc/examples)
find_path(tutorials ksp/ksp/tutorials/ex45.c NO_DEFAULT_PATH NO_CACHE PATH_SUFFIXES src
          PATHS ${GRAFT_PETSC_EXAMPLES} ${debian_roots})

function(graft_add_tutorial target program)
  list(TRANSFORM ARGN PREPEND ${tutorials}/ REGEX "^[^/]")
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${program})
  target_compile_options(${target} PRIVATE -w)
  target_link_libraries(${target} PRIVATE Graft::petsc m)
endfunction()
