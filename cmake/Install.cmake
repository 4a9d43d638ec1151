include(CMakePackageConfigHelpers)
include(cmake/ktuneBundle.cmake)
include(cmake/Notices.cmake)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/ktune)
set(built_package_dir ${PROJECT_BINARY_DIR}/${package_dir})

# All that a plugin needs: the folder of plugin.h.
add_library(ktune_plugin INTERFACE)
add_library(ktune::plugin ALIAS ktune_plugin)
set_target_properties(ktune_plugin PROPERTIES EXPORT_NAME plugin)
target_include_directories(ktune_plugin INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

install(TARGETS ktune ktune_c ktune_cli ktune_plugin EXPORT ktune_targets)
install(DIRECTORY include/ktune TYPE INCLUDE)
install(EXPORT ktune_targets NAMESPACE ktune:: FILE ktuneTargets.cmake DESTINATION ${package_dir})

# The build tree holds the package too, so that it can be on CMAKE_PREFIX_PATH.
export(EXPORT ktune_targets NAMESPACE ktune:: FILE ${built_package_dir}/ktuneTargets.cmake)
write_basic_package_version_file(${built_package_dir}/ktuneConfigVersion.cmake
  COMPATIBILITY SameMajorVersion)
install(FILES ${built_package_dir}/ktuneConfigVersion.cmake DESTINATION ${package_dir})
foreach(file ktuneConfig.cmake ktuneBundle.cmake ktuneFortran.cmake ktuneUpdateBundle.cmake)
  configure_file(cmake/${file} ${built_package_dir}/${file} COPYONLY)
  install(FILES cmake/${file} DESTINATION ${package_dir})
endforeach()

# Its paths start from its own folder, so that an installation can be moved.
set(pkgconfig_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${pkgconfig_dir}
  OUTPUT_VARIABLE to_headers)
set(fortran_flags "")
set(fortran_library "")
if(TARGET ktune_fortran)
  set(fortran_flags "-I\${libdir}/ktune/fortran/modules")
  set(fortran_library -lktune-fortran)
endif()
foreach(name ktune ktune-c ktune-fortran)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endforeach()

if(PROJECT_IS_TOP_LEVEL)
  install(FILES README.md CHANGELOG.md TYPE DOC)
  install(DIRECTORY docs examples TYPE DOC PATTERN build EXCLUDE)
  ktune_install_notices(${CMAKE_INSTALL_DOCDIR}/notices)
else()
  include(cmake/ktuneFortran.cmake)
  get_directory_property(parent PARENT_DIRECTORY)
  _ktune_add_fortran(${PROJECT_SOURCE_DIR}/c ${parent})
endif()
