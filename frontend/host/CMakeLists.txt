add_library(ktune_frontend_host STATIC
  analysis.cpp analysis_reader.cpp argument_order.cpp host_code.cpp keywords.cpp library.cpp lowering.cpp ordering.cpp
  loops/copy_type.cpp loops/names.cpp loops/read_calls.cpp loops/read_expressions.cpp
  loops/read_sequencing.cpp loops/read_statements.cpp loops/read_variables.cpp loops/splitter.cpp
  loops/plan.cpp loops/print.cpp loops/rows.cpp loops/slopes.cpp loops/strides.cpp loops/sweep.cpp
  loops/traits.cpp loops/tree.cpp loops/writer.cpp)
# One batch, since Clang's headers take longer to read than these files.
set_target_properties(ktune_frontend_host PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(ktune_frontend_host PUBLIC ktune_frontend PRIVATE ktune_clang)
target_compile_options(ktune_frontend_host PRIVATE -Wno-nonnull)
