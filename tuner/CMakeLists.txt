ktune_add_layer(ktune_tuner
  compare.cpp elements.cpp job.cpp runner.cpp samples.cpp search.cpp workbench.cpp)
target_link_libraries(ktune_tuner PUBLIC ktune_cache)
add_subdirectory(strategy)
add_subdirectory(results)
