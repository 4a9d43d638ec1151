set(subjects fuzz.cpp stored.cpp typed.cpp)

add_executable(ktune_fuzz_test ${subjects} findings_test.cpp seeded_test.cpp
  $<TARGET_OBJECTS:ktune_plugin_host>)
target_link_libraries(ktune_fuzz_test
  PRIVATE ktune_runtime ktune_plugin_common Boost::context GTest::gmock GTest::gtest_main)
target_compile_definitions(ktune_fuzz_test PRIVATE KTUNE_TREE="${PROJECT_SOURCE_DIR}")
add_test(NAME fuzz COMMAND ktune_fuzz_test)
set_tests_properties(fuzz PROPERTIES TIMEOUT 600)

option(KTUNE_BUILD_FUZZER "Build ktune_fuzzer, which needs Clang. scripts/fuzz sets this" OFF)
if(NOT KTUNE_BUILD_FUZZER)
  # Compiled all the same, so that CI and the linters see it.
  add_library(ktune_fuzzer_entries OBJECT libfuzzer.cpp)
  target_link_libraries(ktune_fuzzer_entries PRIVATE ktune_runtime ktune_settings)
  return()
endif()

# It compiles its own copy of the parsers and of no more, since instrumented code is slow to build.
add_executable(ktune_fuzzer ${subjects} libfuzzer.cpp)
set_source_files_properties(${subjects} libfuzzer.cpp PROPERTIES UNITY_GROUP subjects)
function(ktune_fuzz_sources group)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB_RECURSE files ${ARGN})
  target_sources(ktune_fuzzer PRIVATE ${files})
  set_source_files_properties(${files} PROPERTIES UNITY_GROUP ${group})
endfunction()
ktune_fuzz_sources(base base/*.cpp core/runtime/device/backend.cpp core/work/kernel/precision_names.cpp
  core/runtime/device/selector.cpp)
ktune_fuzz_sources(stored core/work/source/*.cpp core/work/capture/*.cpp core/work/manifest/npy.cpp
  core/work/kernel/definition.cpp core/work/kernel/options.cpp core/work/kernel/precisions.cpp
  core/work/kernel/rules.cpp)
ktune_fuzz_sources(expression core/work/expression/*.cpp)
ktune_fuzz_sources(binary plugins/host/binary.cpp)
set_target_properties(ktune_fuzzer PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_compile_options(ktune_fuzzer PRIVATE ${sanitizers} -O1 -gline-tables-only -w
  -fno-sanitize-coverage=trace-cmp)
target_compile_definitions(ktune_fuzzer PRIVATE _GLIBCXX_ASSERTIONS
  KTUNE_TREE="${PROJECT_SOURCE_DIR}" KTUNE_PRIVATE_DIR="${KTUNE_PRIVATE_DIR}")
target_link_libraries(ktune_fuzzer PRIVATE ktune_settings ktune_utfcpp ktune_xxhash fmt::fmt)
target_link_options(ktune_fuzzer PRIVATE ${sanitizers})
