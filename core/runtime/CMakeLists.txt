ktune_add_layer(ktune_runtime
  device/backend.cpp device/context.cpp device/device.cpp device/environment.cpp device/identity.cpp
  device/descriptors.cpp
  device/image.cpp device/memory.cpp device/selection.cpp device/selector.cpp device/stream.cpp
  device/allocations.cpp device/packing.cpp
  workers/channel.cpp workers/probe.cpp workers/processors.cpp workers/ranks.cpp
  workers/toolchain.cpp workers/worker.cpp workers/worker_pool.cpp)
target_link_libraries(ktune_runtime PUBLIC ktune_work ktune_system)
