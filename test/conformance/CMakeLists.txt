# PETSc's own tests and SLEPc's tutorials, plain and behind graft-run. This needs no Catch2, so it is configured with or
# without the suite.
string(REGEX REPLACE "/share/petsc/examples/?$" "" petsc_dir "${GRAFT_PETSC_EXAMPLES}")

list(JOIN GRAFT_PETSC_INCLUDES "\", \"" includes)
set(libraries ${GRAFT_PETSC_LIBRARIES} ${GRAFT_PETSC_LINK_OPTIONS})
list(JOIN libraries "\", \"" libraries)
list(TRANSFORM GRAFT_SLEPC_INCLUDES REPLACE ".+" "\"\\0\"" OUTPUT_VARIABLE slepc_includes)
list(JOIN slepc_includes ", " slepc_includes)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/conformance/toolchain.json @ONLY CONTENT [[{
  "compiler": "@CMAKE_C_COMPILER@",
  "includes": ["@includes@"],
  "libraries": ["@libraries@"],
  "petscconf": "@petsc_conf@",
  "examples": "@GRAFT_PETSC_EXAMPLES@",
  "petsc_dir": "@petsc_dir@",
  "mpirun": "@MPIEXEC_EXECUTABLE@",
  "slepc_includes": [@slepc_includes@],
  "slepc_library": "@GRAFT_SLEPC_LIBRARIES@",
  "slepc_sources": "@GRAFT_SLEPC_SOURCES@",
  "slepc_dir": "@GRAFT_SLEPC_ROOT@"
}
]])

if(GRAFT_TESTS)
  find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
  set(python ${PROJECT_SOURCE_DIR}/scripts/mpi-env.sh ${Python3_EXECUTABLE} -B)
  add_test(NAME conformance.scripts COMMAND ${python} -m unittest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_test(NAME conformance.quick COMMAND ${python} conformance.py --build ${PROJECT_BINARY_DIR} --jobs 2 --list quick.txt
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  foreach(size 4 2 3)
    add_test(NAME conformance.groups-of-${size}
             COMMAND ${python} conformance.py --build ${PROJECT_BINARY_DIR} --jobs 2 --list sharing.txt --group-size ${size}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    list(APPEND runs conformance.groups-of-${size})
  endforeach()
  set_tests_properties(conformance.scripts conformance.quick ${runs} PROPERTIES LABELS conformance SKIP_RETURN_CODE 77
                       TIMEOUT 300)
  set_tests_properties(conformance.quick ${runs} PROPERTIES PROCESSORS 2 RESOURCE_LOCK conformance)
endif()
