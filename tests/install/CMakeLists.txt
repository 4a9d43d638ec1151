# The tests build the example plugin as its reader would. This shows it to the warnings and linters.
set(example ${PROJECT_SOURCE_DIR}/examples/plugin)
add_library(ktune_example_plugin OBJECT
  ${example}/compiler.c ${example}/device.c ${example}/plugin.c)
target_link_libraries(ktune_example_plugin PRIVATE ktune_settings)
target_compile_definitions(ktune_example_plugin PRIVATE _GNU_SOURCE)
