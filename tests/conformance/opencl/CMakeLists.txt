add_library(ktune_broken_opencl_driver MODULE broken_driver.c)
target_include_directories(ktune_broken_opencl_driver SYSTEM PRIVATE ${KTUNE_OPENCL_INCLUDE_DIR})
set_target_properties(ktune_broken_opencl_driver PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(ktune_opencl_tests driver_test.cpp)
target_include_directories(ktune_opencl_tests SYSTEM PRIVATE ${KTUNE_OPENCL_INCLUDE_DIR})
target_link_libraries(ktune_opencl_tests PRIVATE ktune_harness GTest::gtest_main)
target_compile_definitions(ktune_opencl_tests PRIVATE
  KTUNE_OPENCL_PLUGIN="$<TARGET_FILE:ktune_plugin_opencl>"
  KTUNE_BROKEN_DRIVER="$<TARGET_FILE:ktune_broken_opencl_driver>"
  KTUNE_ICD_FOLDER="${icd_folder}")
add_dependencies(ktune_opencl_tests ktune_plugin_opencl ktune_broken_opencl_driver)

add_test(NAME plugins.opencl COMMAND ktune_opencl_tests)
set_tests_properties(plugins.opencl PROPERTIES TIMEOUT 600)
