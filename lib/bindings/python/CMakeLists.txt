# The Python package: a project of its own, which pip builds by way of the root's pyproject.toml.
cmake_minimum_required(VERSION 3.25)
project(RondoPython LANGUAGES CXX)

set(RONDO_LIBRARY "" CACHE FILEPATH "A librondo.so of this checkout, to take instead of building one")
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)

set(missing "")
macro(need debian_package name)
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    string(APPEND missing " ${debian_package}")
  endif()
endmacro()

set(MPI_CXX_SKIP_MPICXX ON)
need(python3-dev Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
need(libopenmpi-dev MPI 3 COMPONENTS CXX)
if(NOT RONDO_LIBRARY)
  need(libfmt-dev fmt)
  need(libfast-float-dev FastFloat)
  need(nlohmann-json3-dev nlohmann_json)
endif()
if(missing)
  message(FATAL_ERROR "Libraries that Rondo needs are missing. Load modules that provide them, or "
    "on Debian or Ubuntu run:\n  sudo apt-get install${missing}\n")
endif()
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core STABLE_ABI NB_DOMAIN rondo NB_SUPPRESS_WARNINGS
  core/calls.cpp core/handle.cpp core/inputs.cpp core/module.cpp core/spare_team.cpp)
target_compile_features(_core PRIVATE cxx_std_20)
target_include_directories(_core PRIVATE ${root}/lib/include)
target_link_libraries(_core PRIVATE MPI::MPI_CXX)
# Only the library knows where CUDA is. And a RUNPATH would hide the interpreter's RPATH, by which a
# conda environment gets its own libstdc++: PyTorch could then not be imported after Rondo.
target_link_options(_core PRIVATE LINKER:--as-needed LINKER:--disable-new-dtags)
set_target_properties(_core PROPERTIES UNITY_BUILD ON INSTALL_RPATH $ORIGIN
  INSTALL_RPATH_USE_LINK_PATH ON)
include(${root}/cmake/Targets.cmake)
rondo_warnings(_core)
install(TARGETS _core DESTINATION rondo)

# The library lies beside the extension, and the module of `direct` beside the library.
if(RONDO_LIBRARY)
  string(REGEX MATCH "^[0-9]+\\.[0-9]+" abi ${SKBUILD_PROJECT_VERSION})
  file(REAL_PATH ${RONDO_LIBRARY} library)
  cmake_path(GET library PARENT_PATH folder)
  target_link_libraries(_core PRIVATE ${library})
  install(PROGRAMS ${library} DESTINATION rondo RENAME librondo.so.${abi})
  install(PROGRAMS ${folder}/librondo_mumps-${SKBUILD_PROJECT_VERSION}.so DESTINATION rondo OPTIONAL)
else()
  add_subdirectory(${root} rondo EXCLUDE_FROM_ALL)
  set_property(TARGET rondo_library PROPERTY VERSION) # A wheel cannot hold the links.
  set_property(TARGET rondo_library PROPERTY SOVERSION)
  target_link_libraries(_core PRIVATE rondo_library)
  install(TARGETS rondo_library DESTINATION rondo)
  if(TARGET rondo_mumps)
    install(TARGETS rondo_mumps DESTINATION rondo)
  endif()
endif()
