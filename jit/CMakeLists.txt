ktune_add_layer(ktune_jit
  broadcast.cpp cache.cpp config_chooser.cpp devices.cpp services.cpp session.cpp start_tuning.cpp
  launch/arguments.cpp launch/capturer.cpp launch/counts.cpp launch/expectation.cpp
  launch/families.cpp launch/first_launch.cpp launch/function.cpp launch/function_state.cpp
  launch/function_tuning.cpp launch/handles.cpp launch/launch_mutex.cpp launch/launcher.cpp
  launch/lengths.cpp launch/loader.cpp launch/modules.cpp launch/shared_variable.cpp
  launch/snapshot.cpp launch/stream_order.cpp launch/variable_types.cpp launch/variables.cpp)
target_link_libraries(ktune_jit PUBLIC ktune_tuner)
