if(NOT TARGET ktune_plugin_cuda AND NOT TARGET ktune_plugin_hip)
  return()
endif()

add_executable(ktune_plugin_tests compile_test.cpp vendor_test.cpp
  ${PROJECT_SOURCE_DIR}/plugins/cuda/target.cpp)
target_link_libraries(ktune_plugin_tests PRIVATE ktune_harness fmt::fmt GTest::gtest_main)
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

if(TARGET ktune_plugin_hip)
  # In a folder of its own, where no other program's search for the runtime can find it.
  add_library(ktune_amd_runtime SHARED amd_runtime.cpp)
  target_link_libraries(ktune_amd_runtime PRIVATE ktune_settings)
  target_include_directories(ktune_amd_runtime SYSTEM PUBLIC ${KTUNE_HIP_INCLUDE_DIR})
  target_compile_definitions(ktune_amd_runtime PUBLIC __HIP_PLATFORM_AMD__)
  set_target_properties(ktune_amd_runtime PROPERTIES
    OUTPUT_NAME amdhip64 SOVERSION 6 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/amd)

  add_executable(ktune_amd_tests amd_test.cpp)
  target_link_libraries(ktune_amd_tests PRIVATE ktune_amd_runtime ktune_harness GTest::gtest_main)
  target_compile_definitions(ktune_amd_tests
    PRIVATE KTUNE_HIP_PLUGIN="$<TARGET_FILE:ktune_plugin_hip>")
  add_dependencies(ktune_amd_tests ktune_plugin_hip)
  add_test(NAME plugins.amd COMMAND ktune_amd_tests)
  # An installed runtime on that path would come before the stand-in.
  set_tests_properties(plugins.amd PROPERTIES
    ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:ktune_amd_runtime>)
endif()
