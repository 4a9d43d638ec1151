ktune_add_layer(ktune_compile
  attempt.cpp binary.cpp code_traces.cpp compilation.cpp diagnosis.cpp header_use.cpp listing.cpp
  misses.cpp ownership.cpp recipe.cpp resolver.cpp shipping.cpp system_files.cpp)
target_link_libraries(ktune_compile PUBLIC ktune_cache ktune_translate)
