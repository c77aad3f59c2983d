# Finds METIS, and sets GRAFT_METIS_LIBRARY to the name under which the loader finds it. Nothing is linked with it.

option(GRAFT_METIS "Let METIS find the direct solver's largest separators" ON)
if(NOT GRAFT_METIS)
  return()
endif()

# The header and the library must come from one place, since builds of METIS differ in the widths of their numbers.
# On a cluster or in a conda environment, the only METIS is often the one that came with PETSc.
find_path(METIS_INCLUDE_DIR metis.h HINTS ${PETSC_INCLUDE_DIRS})
if(METIS_INCLUDE_DIR)
  find_library(METIS_LIBRARY libmetis.so HINTS ${METIS_INCLUDE_DIR}/.. PATH_SUFFIXES lib lib64
               lib/${CMAKE_LIBRARY_ARCHITECTURE} NO_DEFAULT_PATH)
endif()
# Some builds of METIS leave their helper library to the program, and so cannot be loaded by themselves.
if(METIS_LIBRARY)
  include(CheckLibraryExists)
  check_library_exists(${METIS_LIBRARY} METIS_ComputeVertexSeparator "" METIS_STANDS_ALONE)
endif()
if(NOT METIS_LIBRARY OR NOT METIS_STANDS_ALONE)
  message(STATUS "No METIS was found that can be loaded by itself: the direct solver will find all separators by itself")
  return()
endif()

execute_process(COMMAND ${CMAKE_READELF} --dynamic ${METIS_LIBRARY} OUTPUT_VARIABLE metis_section)
set(GRAFT_METIS_LIBRARY libmetis.so)
if(metis_section MATCHES "\\(SONAME\\)[^[]*\\[([^]]+)\\]")
  set(GRAFT_METIS_LIBRARY ${CMAKE_MATCH_1})
endif()
get_filename_component(metis_folder ${METIS_LIBRARY} DIRECTORY)
if(NOT metis_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
  list(APPEND CMAKE_BUILD_RPATH ${metis_folder})
  list(APPEND CMAKE_INSTALL_RPATH ${metis_folder})
endif()
message(STATUS "METIS: ${METIS_LIBRARY}")
