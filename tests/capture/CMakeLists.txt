ktune_add_test_program(ktune_test_captured ktune-test-captured captured.cpp)
