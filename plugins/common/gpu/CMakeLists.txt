# What the cuda and hip plugins share. Whichever of them is configured first adds this folder.
add_library(ktune_plugin_gpu STATIC
  context.cpp graphs.cpp headers.cpp locate.cpp pending_work.cpp rtc.cpp streams.cpp table.cpp
  timing.cpp)
target_link_libraries(ktune_plugin_gpu PUBLIC ktune_plugin_common)
target_compile_definitions(ktune_plugin_gpu
  PRIVATE KTUNE_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
foreach(name assert float hip_names limits math numeric_limits stddef stdint stdlib)
  ktune_embed(ktune_plugin_gpu headers/${name}.cuh ${name}.inc)
endforeach()
