include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ktune)

install(TARGETS ktune ktune_cli EXPORT ktune_targets)
install(DIRECTORY include/ktune TYPE INCLUDE)
install(EXPORT ktune_targets NAMESPACE ktune:: FILE ktuneTargets.cmake DESTINATION ${package_dir})

write_basic_package_version_file(${PROJECT_BINARY_DIR}/ktuneConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES cmake/ktuneConfig.cmake ${PROJECT_BINARY_DIR}/ktuneConfigVersion.cmake
  DESTINATION ${package_dir})
