include(CMakePackageConfigHelpers)

# CMake leaves nvcc's own folder out of run paths, but a program that only calls the solver must
# find the CUDA runtime with no toolkit in its environment.
set(cudart_dir "")
if(Rondo_WITH_CUDA)
  cmake_path(GET CUDA_cudart_LIBRARY PARENT_PATH cudart_dir)
endif()

# rondo_install_program(<target>)
function(rondo_install_program target)
  set_target_properties(${target} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH ${cudart_dir})
  install(TARGETS ${target})
endfunction()

# rondo_install_library(<target> <name>)
#
# Installs the target as Rondo::<name>.
function(rondo_install_library target name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name}
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH_USE_LINK_PATH ON)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN ${cudart_dir})
  install(TARGETS ${target} EXPORT Rondo INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endfunction()

rondo_install_library(rondo_library runtime)
add_library(rondo_solver_api INTERFACE)
target_link_libraries(rondo_solver_api INTERFACE rondo_library)
set_target_properties(rondo_solver_api PROPERTIES EXPORT_NAME solver)
install(TARGETS rondo_solver_api EXPORT Rondo)
# For those who link by hand, with -lrondo_solver -lrondo_runtime.
foreach(name solver runtime)
  file(CREATE_LINK librondo.so ${PROJECT_BINARY_DIR}/librondo_${name}.so SYMBOLIC)
  install(FILES ${PROJECT_BINARY_DIR}/librondo_${name}.so TYPE LIB)
endforeach()
if(TARGET rondo_mumps)
  install(TARGETS rondo_mumps DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
if(Rondo_WITH_PETSC)
  set_target_properties(petscrondo PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON INSTALL_RPATH $ORIGIN)
  install(TARGETS petscrondo)
endif()
install(DIRECTORY lib/include/ TYPE INCLUDE)
if(Rondo_WITH_FORTRAN)
  # Not the folder of headers: tools drop -I/usr/include, and gfortran does not look there.
  set(module_dir ${CMAKE_INSTALL_INCLUDEDIR}/rondo/fortran)
  rondo_install_library(rondo_fortran fortran)
  install(FILES lib/bindings/fortran/rondo.f90 DESTINATION ${module_dir})
  target_include_directories(rondo_fortran INTERFACE $<INSTALL_INTERFACE:${module_dir}>)
  install(FILES $<TARGET_PROPERTY:rondo_fortran,Fortran_MODULE_DIRECTORY>/rondo.mod
    DESTINATION ${module_dir})
endif()
if(RONDO_BUILD_PROGRAMS)
  rondo_install_program(rondo)
  rondo_install_program(rondo-route)
  set(manual_dir ${CMAKE_INSTALL_DATADIR}/rondo)
  install(FILES README.md CONTRIBUTING.md CHANGELOG.md DESTINATION ${manual_dir})
  install(DIRECTORY configs docs slurm DESTINATION ${manual_dir} USE_SOURCE_PERMISSIONS)
  install(PROGRAMS scripts/scaling scripts/plot-scaling DESTINATION ${manual_dir}/scripts)
  install(DIRECTORY apps/examples DESTINATION ${manual_dir}/apps)
endif()
if(RONDO_BUILD_BENCH)
  rondo_install_program(rondo-bench)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Rondo)
configure_file(cmake/RondoConfig.cmake.in RondoConfig.cmake @ONLY)
write_basic_package_version_file(RondoConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT Rondo NAMESPACE Rondo:: FILE RondoTargets.cmake DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/RondoConfig.cmake ${PROJECT_BINARY_DIR}/RondoConfigVersion.cmake
  cmake/RondoKernels.cmake DESTINATION ${package_dir})

# pkg-config's files find the tree from where they lie.
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH pc_to_include ${pc_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(pc_files rondo.pc)
if(Rondo_WITH_FORTRAN)
  list(APPEND pc_files rondo-fortran.pc)
endif()
foreach(file IN LISTS pc_files)
  configure_file(cmake/${file}.in ${file} @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${file} DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()
