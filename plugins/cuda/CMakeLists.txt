# FindCUDAToolkit insists on nvcc and the runtime library, and the plugin needs neither.
find_program(KTUNE_NVCC nvcc)
set(nvcc_root "")
if(KTUNE_NVCC)
  file(REAL_PATH ${KTUNE_NVCC} nvcc_file)
  cmake_path(SET nvcc_root NORMALIZE ${nvcc_file}/../..)
endif()
find_path(KTUNE_CUDA_INCLUDE_DIR cuda.h
  HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
    ${nvcc_root} /usr/local/cuda
  PATH_SUFFIXES include)
# pip builds with NVIDIA's wheels at hand, and removes them afterwards.
find_path(KTUNE_CUDA_INCLUDE_DIR cuda.h PATH_SUFFIXES nvidia/cu13/include)
if(NOT KTUNE_CUDA_INCLUDE_DIR OR NOT EXISTS ${KTUNE_CUDA_INCLUDE_DIR}/cuda.h)
  ktune_leave_out_plugin(cuda "cuda.h was not found (install the CUDA toolkit or set CUDA_HOME)")
  return()
endif()
cmake_path(GET KTUNE_CUDA_INCLUDE_DIR PARENT_PATH cuda_root)
if(KTUNE_PORTABLE OR cuda_root MATCHES "/nvidia/cu13$")
  set(cuda_root /usr/local/cuda)
endif()

if(NOT TARGET ktune_plugin_gpu)
  add_subdirectory(../common/gpu ../gpu)
endif()

# Apart from the plugin, because the hip plugin's build for NVIDIA compiles with it too.
add_library(ktune_cuda_compilers OBJECT
  compiler.cpp cubin.cpp headers.cpp installation.cpp nvcc.cpp nvrtc.cpp options.cpp
  precompiled.cpp target.cpp)
target_link_libraries(ktune_cuda_compilers PUBLIC ktune_plugin_gpu)
target_compile_definitions(ktune_cuda_compilers PRIVATE KTUNE_CUDA_ROOT="${cuda_root}")
ktune_embed(ktune_cuda_compilers headers/cuda_prelude.cuh cuda_prelude.inc)
ktune_embed(ktune_cuda_compilers headers/nvrtc_runtime.cuh nvrtc_runtime.inc)
ktune_embed(ktune_cuda_compilers headers/hip_prelude.cuh hip_prelude.inc)
ktune_embed(ktune_cuda_compilers ../common/hip_vectors.cuh hip_vectors.inc)

ktune_add_plugin(ktune_plugin_cuda ktune-10-cuda descriptors.cpp driver.cpp interception.cpp
  plugin.cpp)
target_link_libraries(ktune_plugin_cuda PRIVATE ktune_cuda_compilers)
target_include_directories(ktune_plugin_cuda SYSTEM PRIVATE ${KTUNE_CUDA_INCLUDE_DIR})
ktune_install_plugin(cuda)

add_subdirectory(intercept)
