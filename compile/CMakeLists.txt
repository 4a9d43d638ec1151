ktune_add_layer(ktune_compile
  argument_options.cpp attempt.cpp binary.cpp binary_finder.cpp binary_maker.cpp catalog.cpp
  code_traces.cpp compilation.cpp destination.cpp diagnosis.cpp header_use.cpp kernel_builds.cpp
  listing.cpp own_values.cpp ownership.cpp inputs.cpp resolver.cpp settings.cpp shipping.cpp
  system_files.cpp)
target_link_libraries(ktune_compile PUBLIC ktune_cache ktune_runtime)
target_compile_definitions(ktune_compile PRIVATE
  KTUNE_OWN_BACKENDS="${KTUNE_OWN_BACKENDS}" KTUNE_OWN_COMPILERS="${KTUNE_OWN_COMPILERS}")
