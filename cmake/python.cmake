# For a build by pip: takes the PETSc of the environment's petsc4py unless PETSC_DIR names one, and lets the cuda module
# find the libraries in NVIDIA's wheels.

# pip hides the environment's packages by PYTHONPATH, which -E undoes. Other tools build in an environment of their own.
foreach(python "${Python_EXECUTABLE}" "$ENV{VIRTUAL_ENV}/bin/python" "$ENV{CONDA_PREFIX}/bin/python")
  if(PETSC_DIR OR NOT "$ENV{PETSC_DIR}" STREQUAL "" OR python STREQUAL "/bin/python")
    continue()
  endif()
  execute_process(COMMAND "${python}" -E -c "import petsc4py; print('{PETSC_DIR};{PETSC_ARCH}'.format(**petsc4py.get_config()))"
                  OUTPUT_VARIABLE found RESULT_VARIABLE failed OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT failed)
    list(GET found 0 folder)
    list(GET found 1 arch)
    set(PETSC_DIR "${folder}" CACHE PATH "PETSc's root" FORCE)
    set(PETSC_ARCH "${arch}" CACHE STRING "PETSc's build folder" FORCE)
    message(STATUS "Taking the PETSc of petsc4py, in ${folder}")
  endif()
endforeach()

foreach(folder cu13 cusparse cublas nvjitlink)
  list(APPEND CMAKE_INSTALL_RPATH "$ORIGIN/../../nvidia/${folder}/lib")
endforeach()
