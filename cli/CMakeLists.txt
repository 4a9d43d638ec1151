add_executable(ktune_cli
  device_commands.cpp device_output.cpp table.cpp
  cache_commands.cpp command.cpp crash.cpp json_output.cpp kernel_commands.cpp main.cpp
  progress.cpp replay_command.cpp text_output.cpp)
add_executable(ktune::cli ALIAS ktune_cli)
target_link_libraries(ktune_cli
  PRIVATE ktune ktune_settings fmt::fmt Boost::program_options nlohmann_json::nlohmann_json)
target_compile_definitions(ktune_cli PRIVATE KTUNE_VERSION="${PROJECT_VERSION}")
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
# CMake's own path for the build tree ends in an empty entry, which means the current folder.
set_target_properties(ktune_cli PROPERTIES
  OUTPUT_NAME ktune EXPORT_NAME cli INSTALL_RPATH "$ORIGIN/${to_library}" BUILD_WITH_INSTALL_RPATH ON)
