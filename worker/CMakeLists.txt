add_executable(ktune_worker compiler.cpp main.cpp)
target_link_libraries(ktune_worker PRIVATE ktune_tuner ktune_inspect ktune_translate)
set_target_properties(ktune_worker PROPERTIES
  OUTPUT_NAME ktune-worker RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KTUNE_PRIVATE_DIR})
install(TARGETS ktune_worker RUNTIME DESTINATION ${KTUNE_PRIVATE_DIR})
