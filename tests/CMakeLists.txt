find_package(GTest REQUIRED)

# Tests spend their time in compilers and drivers, so optimising them only slows the build.
add_compile_options(-O0)

add_subdirectory(conformance)
add_subdirectory(plugins)
add_subdirectory(host)
add_subdirectory(unit)
add_subdirectory(api)
add_subdirectory(cache)
add_subdirectory(tuner)
add_subdirectory(devices)
add_subdirectory(deployment)
add_subdirectory(portable)
