ktune_add_layer(ktune_tuner
  elements.cpp scope.cpp
  job/contents.cpp job/from_capture.cpp job/from_manifest.cpp job/job.cpp job/size_sources.cpp
  probe/points.cpp probe/prober.cpp
  search/agenda.cpp search/compile_queue.cpp search/conclusion.cpp search/examiner.cpp
  search/finals.cpp search/journal.cpp search/lane.cpp search/search.cpp search/votes.cpp
  trial/comparator.cpp trial/compare.cpp trial/device_lock.cpp trial/judge.cpp trial/rig.cpp
  trial/runner.cpp trial/samples.cpp trial/storage.cpp trial/workbench.cpp)
target_link_libraries(ktune_tuner PUBLIC ktune_compile)
ktune_embed(ktune_tuner trial/agree.cuh agree.cuh.inc)
add_subdirectory(replay)
add_subdirectory(strategy)
add_subdirectory(results)
