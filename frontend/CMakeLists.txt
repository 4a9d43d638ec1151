add_library(ktune_frontend STATIC
  constants.cpp expanded_source.cpp inspector.cpp invocation.cpp kernels.cpp macros.cpp numbers.cpp
  outline.cpp parser.cpp prelude.cpp reach.cpp recorder.cpp survey.cpp tree.cpp types.cpp
  flow/arrays.cpp flow/block.cpp flow/calls.cpp flow/conditions.cpp flow/expressions.cpp
  flow/grid_strides.cpp
  flow/guards.cpp flow/intervals.cpp flow/library.cpp flow/loops.cpp flow/memory.cpp
  flow/parameters.cpp flow/statements.cpp flow/strides.cpp flow/symbols.cpp flow/uses.cpp
  launches/launches.cpp launches/leaves.cpp launches/terms.cpp launches/tiles.cpp
  launches/exports.cpp launches/messages.cpp launches/users.cpp launches/writes.cpp
  launches/other_uses.cpp launches/written_launch.cpp
  opencl/calls.cpp opencl/effects.cpp opencl/expressions.cpp opencl/initializers.cpp
  opencl/library.cpp opencl/lines.cpp opencl/operators.cpp opencl/statements.cpp
  opencl/translate.cpp opencl/translator.cpp opencl/types.cpp
  precision/addresses.cpp precision/conversion.cpp precision/doubles.cpp precision/format.cpp
  precision/generic_literals.cpp precision/hints.cpp precision/literals.cpp
  precision/prelude.cpp precision/puns.cpp precision/review.cpp precision/spelling.cpp)
target_link_libraries(ktune_frontend PUBLIC ktune_runtime PRIVATE ktune_clang)
# GCC finds a null pointer in Clang's inline functions, on a path that is never taken.
target_compile_options(ktune_frontend PRIVATE -Wno-nonnull)
foreach(prelude attributes language)
  ktune_embed(ktune_frontend preludes/${prelude}.cuh ${prelude}.inc)
endforeach()
foreach(prelude long_double translated)
  ktune_embed(ktune_frontend preludes/${prelude}.cl ${prelude}.inc)
endforeach()
foreach(part conversions geometry groups integers language maths vectors)
  ktune_embed(ktune_frontend opencl/library/${part}.cuh opencl_${part}.inc)
endforeach()
foreach(prelude half limits overloads)
  ktune_embed(ktune_frontend precision/prelude/${prelude}.cuh precision_${prelude}.inc)
endforeach()

add_subdirectory(host)

# Clang's libraries are large and clash with other LLVMs, so a worker opens them only to read.
add_library(ktune_frontend_module MODULE module.cpp)
target_link_libraries(ktune_frontend_module PRIVATE ktune_frontend_host)
target_link_options(ktune_frontend_module PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
set_target_properties(ktune_frontend_module PROPERTIES
  PREFIX "" OUTPUT_NAME ktune-frontend
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KTUNE_PRIVATE_DIR})
install(TARGETS ktune_frontend_module LIBRARY DESTINATION ${KTUNE_PRIVATE_DIR})
