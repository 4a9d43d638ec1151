if(NOT TARGET ktune_plugin_cuda AND NOT TARGET ktune_plugin_hip)
  return()
endif()

add_executable(ktune_plugin_tests compile_test.cpp vendor_test.cpp)
target_link_libraries(ktune_plugin_tests PRIVATE ktune_harness GTest::gtest_main)
install(TARGETS ktune_plugin_tests RUNTIME COMPONENT tests EXCLUDE_FROM_ALL)

# Relative, so that the program also finds the plugins in an installation.
file(RELATIVE_PATH plugin_folder
  ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${PROJECT_BINARY_DIR}/${KTUNE_PRIVATE_DIR}/plugins)
target_compile_definitions(ktune_plugin_tests PRIVATE KTUNE_PLUGIN_FOLDER="${plugin_folder}")

foreach(suite Cuda Hip)
  string(TOLOWER ${suite} name)
  if(TARGET ktune_plugin_${name})
    add_dependencies(ktune_plugin_tests ktune_plugin_${name})
    add_test(NAME plugins.${name} COMMAND ktune_plugin_tests --gtest_filter=${suite}*)
    set_tests_properties(plugins.${name} PROPERTIES TIMEOUT 600)
  endif()
endforeach()
