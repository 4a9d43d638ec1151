add_executable(ktune_unit_test
  archive_test.cpp compare_test.cpp expression_test.cpp inspector_test.cpp npy_test.cpp
  space_test.cpp)
target_link_libraries(ktune_unit_test PRIVATE ktune_tuner ktune_inspect GTest::gmock GTest::gtest_main)
target_sources(ktune_unit_test PRIVATE results_test.cpp)
target_sources(ktune_unit_test PRIVATE strategy_test.cpp)
add_test(NAME unit COMMAND ktune_unit_test)
