ktune_add_layer(ktune_work
  arguments/flat_parameters.cpp arguments/paths.cpp
  capture/capture.cpp capture/settings.cpp
  kernel/definition.cpp kernel/kernel.cpp kernel/options.cpp kernel/precision_names.cpp
  kernel/precisions.cpp kernel/recipe.cpp kernel/rules.cpp kernel/step.cpp
  manifest/argument_tables.cpp
  manifest/checks.cpp manifest/collect.cpp manifest/manifest.cpp manifest/npy.cpp manifest/parser.cpp
  manifest/descriptor_tables.cpp manifest/provenance.cpp manifest/writer.cpp manifest/t1/arguments.cpp manifest/t1/problem.cpp
  source/inspection.cpp source/language.cpp source/lexer.cpp
  source/sources.cpp source/stripping.cpp source/unit.cpp
  space/blocks.cpp space/conditions.cpp space/config_list.cpp space/enumerator.cpp space/listing.cpp
  space/descriptor_rules.cpp space/modes.cpp
  space/shape.cpp space/space.cpp space/space_blocks.cpp space/space_defaults.cpp space/watch.cpp)
target_link_libraries(ktune_work PUBLIC ktune_base PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(ktune_work SYSTEM PRIVATE ${KTUNE_TOML_INCLUDE_DIR})
target_compile_definitions(ktune_work PRIVATE TOML_ENABLE_FORMATTERS=0 TOML_MAX_NESTED_VALUES=16)

add_subdirectory(expression)
