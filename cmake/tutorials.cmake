# PETSc's own tutorials, built unmodified and against PETSc alone. `tutorials` is false if there are none, and
# `own_tutorials` if they are of another release. Then only the plainest of KSP's can be relied on to compile.
string(REGEX MATCH "^[0-9]+[.][0-9]+" release ${PETSC_VERSION})
find_path(own_tutorials ksp/ksp/tutorials/ex45.c NO_DEFAULT_PATH NO_CACHE PATH_SUFFIXES src
          PATHS ${PETSC_PREFIX}/share/petsc/examples ${PETSC_DIR} /usr/share/petsc/${release}/share/petsc/examples)
file(GLOB debian_roots /usr/share/petsc/*/share/petsc/examples/src)
find_path(tutorials ksp/ksp/tutorials/ex45.c NO_DEFAULT_PATH NO_CACHE PATHS ${own_tutorials} ${debian_roots})

function(graft_add_tutorial target program)
  list(TRANSFORM ARGN PREPEND ${tutorials}/ REGEX "^[^/]")
  add_executable(${target} ${ARGN})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${program})
  target_compile_options(${target} PRIVATE -w)
  target_link_libraries(${target} PRIVATE Graft::petsc m)
endfunction()
