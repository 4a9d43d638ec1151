add_executable(ktune_portable_test
  examples_test.cpp opencl_test.cpp precision_test.cpp targets_test.cpp)
target_link_libraries(ktune_portable_test
  PRIVATE ktune ktune_settings GTest::gmock GTest::gtest_main)
target_compile_definitions(ktune_portable_test
  PRIVATE KTUNE_KERNELS="${PROJECT_SOURCE_DIR}/kernels")
foreach(file checks extensions groups language library vectors)
  ktune_embed(ktune_portable_test kernels/${file}.cl ${file}.inc)
endforeach()
set_target_properties(ktune_portable_test
  PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS ktune_portable_test RUNTIME COMPONENT tests EXCLUDE_FROM_ALL)

add_test(NAME portable.targets COMMAND ktune_portable_test --gtest_filter=Targets.*)
add_test(NAME portable.examples COMMAND ktune_portable_test --gtest_filter=Examples*)
get_property(plugins GLOBAL PROPERTY KTUNE_BUILT_PLUGINS)
foreach(plugin IN LISTS plugins)
  add_test(NAME portable.${plugin} COMMAND ktune_portable_test --gtest_filter=-Targets.*:Examples*)
  set_tests_properties(portable.${plugin} PROPERTIES TIMEOUT 600 ENVIRONMENT KTUNE_DEVICE=${plugin})
endforeach()
