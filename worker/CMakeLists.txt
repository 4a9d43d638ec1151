add_executable(ktune_worker compiler.cpp frontend.cpp main.cpp)
target_link_libraries(ktune_worker PRIVATE ktune_tuner)
target_compile_definitions(ktune_worker PRIVATE KTUNE_CLANG_VERSION=${KTUNE_CLANG_VERSION})
set_target_properties(ktune_worker PROPERTIES
  OUTPUT_NAME ktune-worker RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${KTUNE_PRIVATE_DIR})
install(TARGETS ktune_worker RUNTIME DESTINATION ${KTUNE_PRIVATE_DIR})
