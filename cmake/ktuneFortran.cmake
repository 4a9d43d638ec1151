# ktune::fortran and ktune::fortran_mpi. A .mod file suits only the compiler that wrote it, so the
# project that links them compiles their sources, with its own compiler and flags.

function(_ktune_compile_fortran sources)
  if(NOT CMAKE_Fortran_COMPILER_LOADED OR TARGET ktune_module)
    return()
  endif()
  set(modules "${CMAKE_CURRENT_BINARY_DIR}/ktune_modules")
  file(MAKE_DIRECTORY "${modules}")
  foreach(name ktune ktune_mpi)
    add_library(${name}_module STATIC EXCLUDE_FROM_ALL "${sources}/${name}.f90")
    set_target_properties(${name}_module PROPERTIES
      Fortran_MODULE_DIRECTORY "${modules}" Fortran_FORMAT FREE POSITION_INDEPENDENT_CODE ON)
    target_include_directories(${name}_module PUBLIC "${modules}")
    # The project's own flags may name an earlier standard.
    target_compile_options(${name}_module PRIVATE $<$<Fortran_COMPILER_ID:GNU>:-std=f2018>)
  endforeach()
  target_link_libraries(ktune_module PUBLIC ktune::c)
  target_link_libraries(ktune_mpi_module PUBLIC ktune_module)
  # With no such target, the compiler may be MPI's wrapper. The program may find it in any folder.
  if(TARGET MPI::MPI_Fortran)
    target_link_libraries(ktune_mpi_module PUBLIC MPI::MPI_Fortran)
  elseif(MPI_Fortran_COMPILER)
    find_package(MPI QUIET COMPONENTS Fortran)
    target_link_libraries(ktune_mpi_module PUBLIC $<TARGET_NAME_IF_EXISTS:MPI::MPI_Fortran>)
  endif()
endfunction()

# `project` is the folder of the build that uses the targets, which may yet enable Fortran or find
# MPI. So the libraries are added at its end.
function(_ktune_add_fortran sources project)
  if(NOT TARGET ktune::fortran)
    # Imported, so that a library that links them can be exported.
    add_library(ktune::fortran INTERFACE IMPORTED GLOBAL)
    add_library(ktune::fortran_mpi INTERFACE IMPORTED GLOBAL)
    target_link_libraries(ktune::fortran INTERFACE ktune_module)
    target_link_libraries(ktune::fortran_mpi INTERFACE ktune_mpi_module)
  endif()
  cmake_language(EVAL CODE "cmake_language(DEFER DIRECTORY [[${project}]]
    CALL _ktune_compile_fortran [[${sources}]])")
endfunction()
