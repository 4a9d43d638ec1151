add_library(ktune_plugin_staged MODULE staged_plugin.cpp)
target_link_libraries(ktune_plugin_staged PRIVATE ktune_settings ${CMAKE_DL_LIBS})
set_target_properties(ktune_plugin_staged PROPERTIES PREFIX "" OUTPUT_NAME ktune-95-staged
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KTUNE_PRIVATE_DIR}/staged-plugin)
install(TARGETS ktune_plugin_staged
  LIBRARY DESTINATION ${KTUNE_PRIVATE_DIR}/staged-plugin COMPONENT tests EXCLUDE_FROM_ALL)
