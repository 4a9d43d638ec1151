ktune_add_plugin(ktune_plugin_host ktune-90-host
  binary.cpp plugin.cpp target.cpp
  compile/c_entries.cpp compile/compile.cpp compile/object_file.cpp compile/options.cpp
  compile/prelude.cpp
  run/grid.cpp run/sanitizer.cpp
  run/device.cpp run/engine.cpp run/module.cpp run/scheduler.cpp run/shared_object.cpp
  run/stack.cpp run/thread_pool.cpp run/warp.cpp)
target_link_libraries(ktune_plugin_host PRIVATE Boost::context)
# A fiber's last calls never return, so ThreadSanitizer's own list of calls would overflow.
if(CMAKE_CXX_FLAGS MATCHES "sanitize=thread" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(ktune_plugin_host PRIVATE --param=tsan-instrument-func-entry-exit=0)
endif()
# AddressSanitizer knows nothing of a fiber's stack, so the marks of a forgotten frame would stay.
if(CMAKE_CXX_FLAGS MATCHES "sanitize=address" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  target_compile_options(ktune_plugin_host PRIVATE --param=asan-stack=0)
  set_source_files_properties(run/scheduler.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=address)
endif()

foreach(header abi atomics bfloat16 clock complex constants entry exact grid groups half intrinsics
    loops math_constants maths narrow packed prelude rounding runtime special vectors warp)
  ktune_embed(ktune_plugin_host kernel/${header}.cuh ${header}.inc)
endforeach()
ktune_embed(ktune_plugin_host ../common/hip_vectors.cuh hip_vectors.inc)

ktune_install_plugin(host)
