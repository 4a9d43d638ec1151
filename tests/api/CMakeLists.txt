add_executable(ktune_api_test
  arguments_test.cpp descriptors_test.cpp foreign_streams_test.cpp graphs_test.cpp images_test.cpp
  kernels_test.cpp launch_test.cpp log_test.cpp modes_test.cpp steps_test.cpp streams_test.cpp
  structures_test.cpp tune_options_test.cpp tune_test.cpp variables_test.cpp ../allocations.cpp)
target_link_libraries(ktune_api_test PRIVATE ktune ktune_settings GTest::gmock GTest::gtest_main)
target_compile_definitions(ktune_api_test PRIVATE KTUNE_KERNELS="${PROJECT_SOURCE_DIR}/kernels")
set_target_properties(ktune_api_test PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS ktune_api_test RUNTIME COMPONENT tests EXCLUDE_FROM_ALL)

# The same tests on each back end's fastest device. They skip where it has none.
get_property(plugins GLOBAL PROPERTY KTUNE_BUILT_PLUGINS)
foreach(plugin IN LISTS plugins)
  add_test(NAME api.${plugin} COMMAND ktune_api_test)
  set_tests_properties(api.${plugin} PROPERTIES TIMEOUT 600 ENVIRONMENT KTUNE_DEVICE=${plugin})
endforeach()
