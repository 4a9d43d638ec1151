find_path(KTUNE_CUPTI_INCLUDE_DIR cupti.h
  HINTS ${KTUNE_CUDA_INCLUDE_DIR} ${KTUNE_CUDA_INCLUDE_DIR}/../extras/CUPTI/include)
if(KTUNE_CUPTI_INCLUDE_DIR)
  file(STRINGS ${KTUNE_CUPTI_INCLUDE_DIR}/cupti_driver_cbid.h recent REGEX cuStreamBeginCaptureToGraph)
endif()
if(NOT recent)
  message(NOTICE "ktune: `ktune capture` is left out: it needs the cupti.h of CUDA 12.5 or later")
  return()
endif()

add_library(ktune_intercept_cuda MODULE
  call.cpp injection.cpp kernels.cpp resting_device.cpp tracing.cpp
  ../../common/intercept/ledger.cpp ../../common/intercept/snapshot.cpp)
target_link_libraries(ktune_intercept_cuda PRIVATE ktune_plugin_common nlohmann_json::nlohmann_json)
target_include_directories(ktune_intercept_cuda
  SYSTEM PRIVATE ${KTUNE_CUDA_INCLUDE_DIR} ${KTUNE_CUPTI_INCLUDE_DIR})
target_link_options(ktune_intercept_cuda PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined
  LINKER:-z,nodelete)
set_target_properties(ktune_intercept_cuda PROPERTIES PREFIX "" OUTPUT_NAME ktune-intercept-cuda
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KTUNE_PRIVATE_DIR})
install(TARGETS ktune_intercept_cuda LIBRARY DESTINATION ${KTUNE_PRIVATE_DIR})
add_dependencies(ktune_plugin_cuda ktune_intercept_cuda)
