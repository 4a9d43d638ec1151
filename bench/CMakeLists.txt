file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})

# A program that `cmake --install BUILD --component tests` puts beside the ktune command.
function(ktune_add_benchmark target file)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE ktune ktune_settings fmt::fmt)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${file} INSTALL_RPATH "$ORIGIN/${to_library}")
  install(TARGETS ${target} RUNTIME COMPONENT tests EXCLUDE_FROM_ALL)
endfunction()

ktune_add_benchmark(ktune_bench_cache ktune-bench-cache cache/probe.cpp)
target_link_libraries(ktune_bench_cache PRIVATE ktune_cache ktune_runtime)

find_package(benchmark REQUIRED)
ktune_add_benchmark(ktune_bench_launch ktune-bench-launch launch.cpp)
target_link_libraries(ktune_bench_launch PRIVATE ktune_c benchmark::benchmark ${CMAKE_DL_LIBS})

ktune_add_benchmark(ktune_bench_gemm ktune-bench-gemm gemm/main.cpp)
target_link_libraries(ktune_bench_gemm PRIVATE ${CMAKE_DL_LIBS})

add_subdirectory(host)
