# The C interface is a library of its own, on top of libktune's public classes. Its structures can
# grow, so its soname outlasts libktune's.
add_library(ktune_c SHARED
  arguments.cpp buffers.cpp callee.cpp collective.cpp devices.cpp fortran_arrays.cpp
  fortran_references.cpp functions.cpp handle.cpp host_arrays.cpp options.cpp section.cpp
  sessions.cpp step_body.cpp steps.cpp)
add_library(ktune::c ALIAS ktune_c)
target_link_libraries(ktune_c PRIVATE ktune ktune_settings)
target_include_directories(ktune_c PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_options(ktune_c PRIVATE
  LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:-z,nodelete)
set_target_properties(ktune_c PROPERTIES OUTPUT_NAME ktune-c EXPORT_NAME c
  VERSION 1.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} SOVERSION 1
  INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
if(KTUNE_BUILD_PYTHON)
  set_target_properties(ktune_c PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# A .mod file suits only the compiler that wrote it, so ktune::fortran compiles these sources.
set(fortran_dir ${KTUNE_PRIVATE_DIR}/fortran)
foreach(file ktune.f90 ktune_mpi.f90)
  configure_file(${file} ${PROJECT_BINARY_DIR}/${fortran_dir}/${file} COPYONLY)
  install(FILES ${file} DESTINATION ${fortran_dir})
endforeach()

if(NOT PROJECT_IS_TOP_LEVEL OR KTUNE_BUILD_PYTHON)
  return()
endif()

# For pkg-config's users, the module is also built here if there is a compiler.
include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  set(modules ${PROJECT_BINARY_DIR}/${fortran_dir}/modules)
  add_library(ktune_fortran STATIC ktune.f90)
  target_compile_options(ktune_fortran PRIVATE
    "$<$<Fortran_COMPILER_ID:GNU>:-O1;-std=f2018;-Wall;$<$<BOOL:${KTUNE_WERROR}>:-Werror>>")
  set_target_properties(ktune_fortran PROPERTIES OUTPUT_NAME ktune-fortran
    Fortran_MODULE_DIRECTORY ${modules} ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
  install(TARGETS ktune_fortran)
  install(FILES ${modules}/ktune.mod DESTINATION ${fortran_dir}/modules)
else()
  message(NOTICE "ktune: there is no Fortran compiler, so the module is installed as source only")
endif()

find_program(KTUNE_LOWDOWN lowdown)
if(KTUNE_LOWDOWN)
  foreach(language c fortran)
    set(page ${CMAKE_CURRENT_BINARY_DIR}/ktune-${language}.3)
    set(manual ${PROJECT_SOURCE_DIR}/docs/${language}.md)
    add_custom_command(OUTPUT ${page} DEPENDS ${manual} VERBATIM
      COMMAND ${KTUNE_LOWDOWN} -s -Tman --nroff-nolinks -M title=ktune-${language} -M section=3
        -M "source=ktune ${PROJECT_VERSION}" -o ${page} ${manual})
    list(APPEND pages ${page})
  endforeach()
  add_custom_target(ktune_c_pages ALL DEPENDS ${pages})
  install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
else()
  message(NOTICE "ktune: lowdown was not found, so C and Fortran will have no man pages")
endif()
