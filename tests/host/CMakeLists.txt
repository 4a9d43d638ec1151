add_executable(ktune_host_test gpu_test.cpp loops_test.cpp lowering_test.cpp native_test.cpp)
target_link_libraries(ktune_host_test PRIVATE ktune_harness fmt::fmt GTest::gmock GTest::gtest_main)
target_compile_definitions(ktune_host_test
  PRIVATE KTUNE_HOST_PLUGIN="$<TARGET_FILE:ktune_plugin_host>")
add_dependencies(ktune_host_test ktune_plugin_host)
ktune_embed(ktune_host_test kernels.cuh kernels.inc)
ktune_embed(ktune_host_test shapes.cuh shapes.inc)

add_test(NAME host COMMAND ktune_host_test)
set_tests_properties(host PROPERTIES TIMEOUT 300)

find_program(KTUNE_CLANGXX NAMES clang++ clang++-18 clang++-16)
if(KTUNE_CLANGXX)
  add_test(NAME host.clang COMMAND ktune_host_test)
  set_tests_properties(host.clang PROPERTIES TIMEOUT 300 ENVIRONMENT KTUNE_CXX=${KTUNE_CLANGXX})
endif()
