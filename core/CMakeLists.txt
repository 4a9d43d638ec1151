add_subdirectory(work)
add_subdirectory(runtime)
