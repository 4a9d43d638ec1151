# The tests build the example as its own project. This target only lists its files for clang-tidy.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/shallow_water/*.cpp)
add_executable(ktune_example_shallow_water EXCLUDE_FROM_ALL ${sources})
target_link_libraries(ktune_example_shallow_water PRIVATE ktune ktune_settings MPI::MPI_CXX)
