ktune_add_test_program(ktune_probe ktune_probe probe.cpp)
target_link_libraries(ktune_probe PRIVATE Threads::Threads)

add_library(ktune_faults MODULE faults.c)
target_link_libraries(ktune_faults PRIVATE ktune_settings)
# A sanitizer calls these functions before it has started.
target_compile_options(ktune_faults PRIVATE -fno-sanitize=all)
