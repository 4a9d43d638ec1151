add_executable(ktune_cli
  device_commands.cpp device_output.cpp table.cpp
  cache_commands.cpp command.cpp crash.cpp json_output.cpp kernel_commands.cpp main.cpp
  capture_command.cpp mpi.cpp program_output.cpp progress.cpp replay_command.cpp text_output.cpp
  # The library does not export its helpers for text.
  ../base/text.cpp)
add_executable(ktune::cli ALIAS ktune_cli)
target_link_libraries(ktune_cli
  PRIVATE ktune ktune_settings fmt::fmt Boost::program_options nlohmann_json::nlohmann_json
  ${CMAKE_DL_LIBS})
target_compile_definitions(ktune_cli PRIVATE KTUNE_VERSION="${PROJECT_VERSION}")
file(RELATIVE_PATH to_library ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
# CMake's own path for the build tree ends in an empty entry, which means the current folder.
set_target_properties(ktune_cli PROPERTIES
  OUTPUT_NAME ktune EXPORT_NAME cli INSTALL_RPATH "$ORIGIN/${to_library}" BUILD_WITH_INSTALL_RPATH ON)
add_subdirectory(usage)

if(MPI_CXX_FOUND)
  add_library(ktune_mpi MODULE mpi_module.cpp)
  target_link_libraries(ktune_mpi PRIVATE ktune ktune_settings MPI::MPI_CXX)
  set_target_properties(ktune_mpi PROPERTIES PREFIX "" OUTPUT_NAME ktune-mpi
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KTUNE_PRIVATE_DIR}
    INSTALL_RPATH "$ORIGIN/..")
  install(TARGETS ktune_mpi LIBRARY DESTINATION ${KTUNE_PRIVATE_DIR})
else()
  message(NOTICE "ktune: MPI was not found, so the command will lack --mpi")
endif()
