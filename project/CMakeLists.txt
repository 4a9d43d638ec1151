ktune_add_layer(ktune_project
  build.cpp builder.cpp destinations.cpp doctor.cpp history.cpp init.cpp inspect.cpp kernels.cpp
  manifest_tuning.cpp precisions.cpp run.cpp size_tuning.cpp spaces.cpp step_work.cpp
  cluster/remote_workers.cpp cluster/service.cpp cluster/share_work.cpp
  export/bundle_builder.cpp export/export.cpp export/scope.cpp export/selection.cpp
  program/advice.cpp program/capture_program.cpp program/changes.cpp program/compile_commands.cpp
  program/facts.cpp program/gather_facts.cpp program/inference.cpp program/inferred_manifest.cpp
  program/inferred_options.cpp program/kernel_capture.cpp program/launch_data.cpp
  program/launch_model.cpp program/replay.cpp program/screening.cpp program/source_tree.cpp
  program/host_checks.cpp program/shape_remarks.cpp
  program/stored_launches.cpp program/terms.cpp program/watch.cpp)
target_link_libraries(ktune_project PUBLIC ktune_jit PRIVATE Boost::headers nlohmann_json::nlohmann_json)
target_compile_definitions(ktune_project PRIVATE KTUNE_VERSION="${PROJECT_VERSION}")
