cmake_minimum_required(VERSION 3.25)
project(ktune_example_plugin LANGUAGES C)

find_package(ktune REQUIRED)
find_package(Threads REQUIRED)

add_library(example MODULE compiler.c device.c plugin.c)
target_link_libraries(example PRIVATE ktune::plugin Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(example PRIVATE _GNU_SOURCE)
# Rank 95 comes after the host's 90, so this is never the default device.
set_target_properties(example PROPERTIES
  PREFIX "" OUTPUT_NAME ktune-95-example C_VISIBILITY_PRESET hidden)
install(TARGETS example DESTINATION "${ktune_PLUGIN_DIR}")
