ktune_add_layer(ktune_translate
  tokens.cpp
  opencl/calls.cpp opencl/cursor.cpp opencl/declarations.cpp opencl/expressions.cpp
  opencl/forms.cpp opencl/initializers.cpp opencl/library.cpp opencl/names.cpp opencl/opencl.cpp
  opencl/statements.cpp opencl/types.cpp
  precision/convert.cpp precision/prelude.cpp
  preprocess/condition.cpp preprocess/macros.cpp preprocess/preprocessor.cpp)
target_link_libraries(ktune_translate PUBLIC ktune_runtime)

foreach(file IN ITEMS
    opencl/prelude/conversions.cuh opencl/prelude/geometry.cuh opencl/prelude/groups.cuh
    opencl/prelude/integers.cuh opencl/prelude/language.cuh opencl/prelude/maths.cuh
    opencl/prelude/predefines.cl opencl/prelude/vectors.cuh
    precision/prelude/half.cuh precision/prelude/limits.cuh precision/prelude/overloads.cuh)
  string(REGEX REPLACE "^([a-z]+)/prelude/([a-z]+).*" "\\1_\\2.inc" name ${file})
  ktune_embed(ktune_translate ${file} ${name})
endforeach()
