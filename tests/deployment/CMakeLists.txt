add_executable(ktune_example_deploy ${PROJECT_SOURCE_DIR}/examples/deploy/main.cpp)
target_link_libraries(ktune_example_deploy PRIVATE ktune ktune_settings)
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(ktune_example_deploy PROPERTIES
  OUTPUT_NAME ktune-example-deploy INSTALL_RPATH "$ORIGIN/${to_library}")

add_executable(ktune_test_deployed deployed.cpp)
target_link_libraries(ktune_test_deployed PRIVATE ktune ktune_settings nlohmann_json::nlohmann_json)
set_target_properties(ktune_test_deployed PROPERTIES
  OUTPUT_NAME ktune-test-deployed INSTALL_RPATH "$ORIGIN/${to_library}")

install(TARGETS ktune_example_deploy ktune_test_deployed RUNTIME COMPONENT tests EXCLUDE_FROM_ALL)
