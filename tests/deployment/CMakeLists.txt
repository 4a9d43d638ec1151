ktune_add_test_program(ktune_example_deploy ktune-example-deploy
  ${PROJECT_SOURCE_DIR}/examples/deploy/main.cpp)

ktune_add_test_program(ktune_test_deployed ktune-test-deployed deployed.cpp)
target_link_libraries(ktune_test_deployed PRIVATE nlohmann_json::nlohmann_json)
