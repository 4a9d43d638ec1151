ktune_add_layer(ktune_core
  base/digest.cpp base/document.cpp base/files.cpp base/log.cpp base/process.cpp base/text.cpp
  base/chore.cpp base/size_limit.cpp base/stored_files.cpp base/typed.cpp base/units.cpp base/value.cpp
  capture/capture.cpp
  device/backend.cpp device/context.cpp device/device.cpp device/environment.cpp
  device/identity.cpp device/image.cpp device/memory.cpp
  device/precision.cpp device/selection.cpp device/selector.cpp device/stream.cpp
  kernel/definition.cpp kernel/kernel.cpp kernel/options.cpp kernel/rules.cpp
  kernel/precisions.cpp
  manifest/checks.cpp manifest/collect.cpp manifest/manifest.cpp manifest/npy.cpp manifest/parser.cpp
  manifest/provenance.cpp manifest/t1/arguments.cpp manifest/t1/problem.cpp
  pool/channel.cpp pool/probe.cpp pool/processors.cpp pool/sites.cpp pool/toolchain.cpp
  pool/worker.cpp pool/worker_pool.cpp
  source/language.cpp source/lexer.cpp source/sources.cpp source/stripping.cpp source/unit.cpp
  space/blocks.cpp space/conditions.cpp space/enumerator.cpp space/listing.cpp space/points.cpp
  space/shape.cpp space/space.cpp space/watch.cpp
  base/memory_limit.cpp)
target_link_libraries(ktune_core PRIVATE ktune_xxhash nlohmann_json::nlohmann_json
  PUBLIC Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(ktune_core SYSTEM PRIVATE ${KTUNE_TOML_INCLUDE_DIR})
target_compile_definitions(ktune_core PRIVATE
  TOML_ENABLE_FORMATTERS=0 TOML_MAX_NESTED_VALUES=16 KTUNE_PRIVATE_DIR="${KTUNE_PRIVATE_DIR}")

add_subdirectory(expression)
add_subdirectory(translate)
