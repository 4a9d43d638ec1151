ktune_add_layer(ktune_compile
  attempt.cpp binary.cpp compilation.cpp diagnosis.cpp listing.cpp misses.cpp ownership.cpp
  recipe.cpp resolver.cpp system_files.cpp)
target_link_libraries(ktune_compile PUBLIC ktune_cache ktune_translate)
