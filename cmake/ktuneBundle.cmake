# ktune_add_bundle(NAME SOURCES path... TARGETS target... [RECORDS file...] [NO_SOURCES]
#                  [DESTINATION folder] [COMPONENT component])
#
# Adds the build target NAME, which keeps NAME.ktune up to date in the current binary folder. Its
# property KTUNE_BUNDLE is that file's path. See docs/deployment.md.
function(ktune_add_bundle name)
  cmake_parse_arguments(PARSE_ARGV 1 arg NO_SOURCES "DESTINATION;COMPONENT" "SOURCES;TARGETS;RECORDS")
  if(arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "ktune_add_bundle(${name}): unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  endif()
  foreach(keyword SOURCES TARGETS)
    if(NOT arg_${keyword})
      message(FATAL_ERROR "ktune_add_bundle(${name}) needs ${keyword}")
    endif()
  endforeach()
  foreach(keyword SOURCES RECORDS)
    set(absolute_${keyword} "")
    foreach(path IN LISTS arg_${keyword})
      cmake_path(ABSOLUTE_PATH path NORMALIZE)
      list(APPEND absolute_${keyword} "${path}")
    endforeach()
  endforeach()

  # It runs in every build. Only ktune knows which headers a kernel reaches, also those that do not
  # exist yet, and it takes milliseconds to find that nothing has changed.
  set(bundle "${CMAKE_CURRENT_BINARY_DIR}/${name}.ktune")
  add_custom_target(${name} ALL
    COMMAND "${CMAKE_COMMAND}"
      "-DKTUNE=$<TARGET_FILE:ktune::cli>"
      "-DBUNDLE=${bundle}"
      "-DFOLDER=${CMAKE_CURRENT_BINARY_DIR}/CMakeFiles/${name}.cache"
      "-DSOURCES=${absolute_SOURCES}"
      "-DTARGETS=${arg_TARGETS}"
      "-DRECORDS=${absolute_RECORDS}"
      "-DNO_SOURCES=${arg_NO_SOURCES}"
      -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/ktuneUpdateBundle.cmake"
    BYPRODUCTS "${bundle}"
    COMMENT "Updating ${name}.ktune"
    VERBATIM)
  set_target_properties(${name} PROPERTIES KTUNE_BUNDLE "${bundle}")

  if(DEFINED arg_COMPONENT)
    set(component COMPONENT "${arg_COMPONENT}")
  else()
    set(component "")
  endif()
  if(DEFINED arg_DESTINATION)
    install(FILES "${bundle}" DESTINATION "${arg_DESTINATION}" ${component})
  endif()
endfunction()
