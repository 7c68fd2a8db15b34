# Defines MUMPS::MUMPS: the archives of the sequential MUMPS in double precision, with all that they
# call. They must be position-independent. Set MUMPS_ROOT where they are not on the usual paths.
#
# MUMPS_BLAS_LIBRARY is an archive of OpenBLAS without threads; without it, the system's LAPACK serves.
find_path(MUMPS_INCLUDE_DIR dmumps_c.h)
find_library(MUMPS_LIBRARY NAMES libdmumps_seq.a libdmumps.a)
find_library(MUMPS_COMMON_LIBRARY NAMES libmumps_common_seq.a libmumps_common.a)
find_library(MUMPS_PORD_LIBRARY NAMES libpord_seq.a libpord.a)
find_library(MUMPS_MPISEQ_LIBRARY NAMES libmpiseq_seq.a libmpiseq.a)
find_library(MUMPS_FORTRAN_LIBRARY NAMES gfortran libgfortran.so.5)
find_library(MUMPS_BLAS_LIBRARY openblas-serial/libopenblas.a)
set(mumps_required MUMPS_LIBRARY MUMPS_COMMON_LIBRARY MUMPS_PORD_LIBRARY MUMPS_MPISEQ_LIBRARY)

set(mumps_libraries "")
foreach(variable IN LISTS mumps_required)
  list(APPEND mumps_libraries ${${variable}})
endforeach()
# Rondo uses none of these orderings, but MUMPS may have been built to call them.
foreach(name esmumps scotch scotcherr metis)
  find_library(MUMPS_${name}_LIBRARY NAMES lib${name}.a ${name})
  if(MUMPS_${name}_LIBRARY)
    list(APPEND mumps_libraries ${MUMPS_${name}_LIBRARY})
  endif()
endforeach()
if(MUMPS_BLAS_LIBRARY)
  list(APPEND mumps_libraries ${MUMPS_BLAS_LIBRARY})
elseif(MUMPS_LIBRARY)
  find_package(LAPACK QUIET)
  list(APPEND mumps_libraries ${LAPACK_LIBRARIES})
endif()
list(APPEND mumps_libraries ${MUMPS_FORTRAN_LIBRARY})

if(NOT MUMPS_LINKS AND NOT mumps_libraries MATCHES NOTFOUND)
  try_compile(MUMPS_LINKS
    SOURCE_FROM_CONTENT mumps.cpp "extern \"C\" void dmumps_c(void*); int main() { dmumps_c(0); }"
    COMPILE_DEFINITIONS -fPIC LINK_OPTIONS -shared -Wl,--no-undefined LINK_LIBRARIES ${mumps_libraries})
endif()

if(MUMPS_INCLUDE_DIR)
  file(STRINGS ${MUMPS_INCLUDE_DIR}/dmumps_c.h MUMPS_VERSION REGEX "define MUMPS_VERSION \"")
  string(REGEX MATCH "[0-9.]+" MUMPS_VERSION "${MUMPS_VERSION}")
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(MUMPS VERSION_VAR MUMPS_VERSION
  REQUIRED_VARS ${mumps_required} MUMPS_INCLUDE_DIR MUMPS_FORTRAN_LIBRARY MUMPS_LINKS)
if(MUMPS_FOUND AND NOT TARGET MUMPS::MUMPS)
  add_library(MUMPS::MUMPS INTERFACE IMPORTED)
  target_include_directories(MUMPS::MUMPS INTERFACE ${MUMPS_INCLUDE_DIR})
  target_link_libraries(MUMPS::MUMPS INTERFACE ${mumps_libraries})
endif()
