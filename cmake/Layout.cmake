# The library finds the worker and the plugins by where they lie beside it, and by their names.
get_property(parts GLOBAL PROPERTY KTUNE_BUILT_PLUGINS)
list(TRANSFORM parts PREPEND ktune_plugin_)
list(APPEND parts ktune_worker ktune_frontend_module)

# A parent project that builds only its own targets gets a library that works.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_dependencies(ktune ${parts})
endif()

# Neither a parent's settings for a configuration nor a generator for several may part them.
get_property(several GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(TARGET ktune_mpi)
  list(APPEND parts ktune_mpi)
endif()
foreach(target ktune ktune_cli ${parts})
  get_target_property(type ${target} TYPE)
  set(property LIBRARY_OUTPUT_DIRECTORY)
  if(type STREQUAL EXECUTABLE)
    set(property RUNTIME_OUTPUT_DIRECTORY)
  endif()
  get_target_property(folder ${target} ${property})
  cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_BINARY_DIR})
  foreach(config IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
    set(root ${PROJECT_BINARY_DIR})
    if(several)
      string(APPEND root /${config})
    endif()
    string(TOUPPER ${config} config)
    set_target_properties(${target} PROPERTIES
      ${property}_${config} ${root}/${folder} ${config}_POSTFIX "")
  endforeach()
endforeach()
