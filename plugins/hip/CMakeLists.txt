# HIP's own CMake package insists on its compiler and runtime, and the plugin needs only headers.
find_path(KTUNE_HIP_INCLUDE_DIR hip/hip_runtime_api.h
  HINTS ${ROCM_PATH} ENV ROCM_PATH /opt/rocm PATH_SUFFIXES include)
if(NOT KTUNE_HIP_INCLUDE_DIR OR NOT EXISTS ${KTUNE_HIP_INCLUDE_DIR}/hip/hip_runtime_api.h)
  ktune_leave_out_plugin(hip
    "hip/hip_runtime_api.h was not found (install libamdhip64-dev or set ROCM_PATH)")
  return()
endif()
cmake_path(GET KTUNE_HIP_INCLUDE_DIR PARENT_PATH rocm_root)
if(KTUNE_PORTABLE)
  set(rocm_root /usr)
endif()

if(NOT TARGET ktune_plugin_gpu)
  add_subdirectory(../common/gpu ../gpu)
endif()

ktune_add_plugin(ktune_plugin_hip ktune-20-hip
  clang.cpp code_object.cpp compiler.cpp driver.cpp hiprtc.cpp installation.cpp plugin.cpp
  source.cpp target.cpp)
target_link_libraries(ktune_plugin_hip PRIVATE ktune_plugin_gpu nlohmann_json::nlohmann_json)
target_include_directories(ktune_plugin_hip SYSTEM PRIVATE ${KTUNE_HIP_INCLUDE_DIR})
target_compile_definitions(ktune_plugin_hip
  PRIVATE __HIP_PLATFORM_AMD__ KTUNE_ROCM_ROOT="${rocm_root}"
    KTUNE_LIBRARY_ARCHITECTURE="${CMAKE_LIBRARY_ARCHITECTURE}")
foreach(name cuda_prelude cuda_vectors hip_prelude math_constants)
  ktune_embed(ktune_plugin_hip headers/${name}.cuh ${name}.inc)
endforeach()
ktune_install_plugin(hip)

# For tests only: the same device code on an NVIDIA GPU, with NVRTC as its compiler.
if(NOT KTUNE_BUILD_TESTS OR NOT TARGET ktune_cuda_compilers)
  return()
endif()
cmake_path(GET KTUNE_CUDA_INCLUDE_DIR PARENT_PATH cuda_root)
find_library(KTUNE_CUDART_LIBRARY cudart HINTS ${cuda_root} PATH_SUFFIXES lib64 lib)
if(NOT KTUNE_CUDART_LIBRARY
    OR NOT EXISTS ${KTUNE_HIP_INCLUDE_DIR}/hip/nvidia_detail/nvidia_hip_runtime_api.h)
  message(STATUS "ktune: no test build of the hip plugin for NVIDIA: "
    "it needs libcudart and HIP's nvidia_detail headers")
  return()
endif()

set(folder ${KTUNE_PRIVATE_DIR}/test-plugins/hip-on-nvidia)
ktune_add_plugin(ktune_plugin_hip_on_nvidia ktune-20-hip driver.cpp plugin.cpp)
target_link_libraries(ktune_plugin_hip_on_nvidia PRIVATE ktune_cuda_compilers ${KTUNE_CUDART_LIBRARY})
target_include_directories(ktune_plugin_hip_on_nvidia
  SYSTEM PRIVATE ${KTUNE_HIP_INCLUDE_DIR} ${KTUNE_CUDA_INCLUDE_DIR})
target_compile_definitions(ktune_plugin_hip_on_nvidia PRIVATE __HIP_PLATFORM_NVIDIA__)
set_target_properties(ktune_plugin_hip_on_nvidia PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder}
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ktune_plugin_hip_on_nvidia
  LIBRARY DESTINATION ${folder} COMPONENT tests EXCLUDE_FROM_ALL)
