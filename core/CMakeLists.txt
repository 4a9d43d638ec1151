add_subdirectory(work)
add_subdirectory(runtime)
add_subdirectory(translate)
