# What the tests in this folder load and run. None of it needs a GPU, so none is installed.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_executable(ktune_selecting selecting.cpp)
target_link_libraries(ktune_selecting PRIVATE ktune ktune_settings)

add_library(ktune_pretend_plugin MODULE pretend_plugin.cpp)
target_link_libraries(ktune_pretend_plugin PRIVATE ktune_settings ${CMAKE_DL_LIBS})

if(EXISTS ${KTUNE_OPENCL_INCLUDE_DIR}/CL/cl_layer.h)
  add_library(ktune_overstating_layer MODULE overstating_layer.c)
  target_include_directories(ktune_overstating_layer SYSTEM PRIVATE ${KTUNE_OPENCL_INCLUDE_DIR})
endif()
