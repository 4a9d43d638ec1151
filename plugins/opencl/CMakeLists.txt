# Only the headers: the ICD loader is opened at run time.
find_path(KTUNE_OPENCL_INCLUDE_DIR CL/cl.h)
if(NOT KTUNE_OPENCL_INCLUDE_DIR)
  ktune_leave_out_plugin(opencl "CL/cl.h was not found (install opencl-c-headers)")
  return()
endif()

ktune_add_plugin(ktune_plugin_opencl ktune-30-opencl
  api.cpp binary.cpp busy_queues.cpp compiler.cpp context.cpp device.cpp discovery.cpp drivers.cpp
  images.cpp module.cpp nvidia.cpp plugin.cpp pocl.cpp program.cpp sources.cpp streams.cpp
  stripping.cpp work_group.cpp)
target_include_directories(ktune_plugin_opencl SYSTEM PRIVATE ${KTUNE_OPENCL_INCLUDE_DIR})
ktune_install_plugin(opencl)
