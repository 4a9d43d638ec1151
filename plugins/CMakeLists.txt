add_library(ktune_plugin_common STATIC
  common/environment.cpp common/failure.cpp common/fingerprint.cpp
  common/library.cpp common/memory.cpp common/nvml.cpp common/options.cpp
  common/symbol_names.cpp common/variable_symbols.cpp
  common/tools/compiler.cpp common/tools/system_files.cpp common/tools/workspace.cpp)
target_link_libraries(ktune_plugin_common
  PUBLIC ktune_system fmt::fmt ktune_xxhash Threads::Threads ${CMAKE_DL_LIBS})

# ktune_add_plugin(TARGET FILE SOURCE...) builds FILE.so, such as ktune-10-cuda.so.
function(ktune_add_plugin target file)
  set(exports ${PROJECT_SOURCE_DIR}/plugins/common/exports.map)
  add_library(${target} MODULE ${ARGN})
  target_link_libraries(${target} PRIVATE ktune_plugin_common)
  target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${file} LINK_DEPENDS ${exports}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KTUNE_PRIVATE_DIR}/plugins)
endfunction()

# Installs a plugin and counts it among those built.
function(ktune_install_plugin name)
  install(TARGETS ktune_plugin_${name} LIBRARY DESTINATION ${KTUNE_PRIVATE_DIR}/plugins)
  set_property(GLOBAL APPEND PROPERTY KTUNE_BUILT_PLUGINS ${name})
endfunction()

# Says why a plugin is not built, and fails if it was required.
function(ktune_leave_out_plugin name reason)
  if(name IN_LIST KTUNE_REQUIRE_PLUGINS)
    message(FATAL_ERROR "The ${name} plugin is required, but ${reason}")
  endif()
  message(NOTICE "ktune: leaving out the ${name} plugin: ${reason}")
endfunction()

# A manifest may name these where their plugins are left out.
set(KTUNE_OWN_BACKENDS "cuda hip opencl host" PARENT_SCOPE)
set(KTUNE_OWN_COMPILERS "nvrtc nvcc hiprtc hipcc" PARENT_SCOPE)

add_subdirectory(cuda)
add_subdirectory(hip)
add_subdirectory(opencl)
add_subdirectory(host)
