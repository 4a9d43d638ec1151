add_library(ktune_inspect STATIC
  bounds.cpp declarations.cpp inspector.cpp kernels.cpp lexer.cpp libclang.cpp parameters.cpp
  parser.cpp prelude.cpp probes.cpp reach.cpp source_index.cpp types.cpp unit.cpp
  unknown_names.cpp)
target_link_libraries(ktune_inspect PRIVATE ktune_core ktune_settings fmt::fmt ${CMAKE_DL_LIBS})
target_include_directories(ktune_inspect SYSTEM PRIVATE ${KTUNE_CLANG_INCLUDE_DIR})

foreach(prelude standard.cuh cuda.cuh opencl.cl)
  ktune_embed(ktune_inspect preludes/${prelude} prelude_${prelude}.inc)
endforeach()
