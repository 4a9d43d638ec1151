find_package(GTest REQUIRED)

# Tests spend their time in compilers and drivers, so optimising them only slows the build.
add_compile_options(-O0)

add_subdirectory(conformance)
add_subdirectory(plugins)
