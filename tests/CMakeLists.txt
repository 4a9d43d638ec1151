find_package(GTest REQUIRED)

# Tests spend their time in compilers and drivers, so optimising them only slows the build.
add_compile_options(-O0)

# A program for pytest to run, which `cmake --install BUILD --component tests` puts beside ktune.
function(ktune_add_test_program target file)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE ktune ktune_settings)
  file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file} INSTALL_RPATH "$ORIGIN/${to_library}")
  install(TARGETS ${target} RUNTIME COMPONENT tests EXCLUDE_FROM_ALL)
endfunction()

add_subdirectory(conformance)
add_subdirectory(plugins)
add_subdirectory(host)
add_subdirectory(unit)
add_subdirectory(api)
add_subdirectory(cache)
add_subdirectory(tuner)
add_subdirectory(devices)
add_subdirectory(deployment)
add_subdirectory(install)
add_subdirectory(portable)
add_subdirectory(capture)
add_subdirectory(layout)
add_subdirectory(leaks)
add_subdirectory(fuzz)
if(MPI_CXX_FOUND)
  add_subdirectory(cluster)
  add_subdirectory(example)
endif()
