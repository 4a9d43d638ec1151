# Links each layer whole, with only the layers below it. That fails if it calls a function of a higher
# one, which the public headers would otherwise let it do.
foreach(layer base work runtime cache compile tuner jit)
  add_library(ktune_${layer}_alone MODULE $<TARGET_OBJECTS:ktune_${layer}>)
  target_link_libraries(ktune_${layer}_alone PRIVATE ktune_${layer})
  target_link_options(ktune_${layer}_alone PRIVATE LINKER:--no-undefined)
  set_target_properties(ktune_${layer}_alone PROPERTIES
    LINKER_LANGUAGE CXX LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endforeach()
