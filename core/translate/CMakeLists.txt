ktune_add_layer(ktune_translate
  tokens.cpp
  precision/convert.cpp precision/prelude.cpp)
target_link_libraries(ktune_translate PUBLIC ktune_runtime)

foreach(file IN ITEMS
    precision/prelude/half.cuh precision/prelude/limits.cuh precision/prelude/overloads.cuh)
  string(REGEX REPLACE "^([a-z]+)/prelude/([a-z]+).*" "\\1_\\2.inc" name ${file})
  ktune_embed(ktune_translate ${file} ${name})
endforeach()
