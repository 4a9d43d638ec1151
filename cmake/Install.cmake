include(CMakePackageConfigHelpers)
include(cmake/ktuneBundle.cmake)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ktune)
set(built_package_dir ${PROJECT_BINARY_DIR}/${package_dir})

install(TARGETS ktune ktune_cli EXPORT ktune_targets)
install(DIRECTORY include/ktune TYPE INCLUDE)
install(EXPORT ktune_targets NAMESPACE ktune:: FILE ktuneTargets.cmake DESTINATION ${package_dir})

# The build tree holds the package too, so that it can be on CMAKE_PREFIX_PATH.
export(EXPORT ktune_targets NAMESPACE ktune:: FILE ${built_package_dir}/ktuneTargets.cmake)
write_basic_package_version_file(${built_package_dir}/ktuneConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${built_package_dir}/ktuneConfigVersion.cmake DESTINATION ${package_dir})
foreach(file ktuneConfig.cmake ktuneBundle.cmake ktuneUpdateBundle.cmake)
  configure_file(cmake/${file} ${built_package_dir}/${file} COPYONLY)
  install(FILES cmake/${file} DESTINATION ${package_dir})
endforeach()
