# libktune, which holds all the layers. The top one's objects stand in for sources of its own.
add_library(ktune SHARED $<TARGET_OBJECTS:ktune_project>)
add_library(ktune::ktune ALIAS ktune)

# The lower layers hold public functions that nothing above calls, so all their objects are taken.
target_link_libraries(ktune PRIVATE ktune_jit)
set_property(TARGET ktune PROPERTY LINK_LIBRARY_OVERRIDE
  "WHOLE_ARCHIVE,ktune_base,ktune_work,ktune_runtime,ktune_cache,ktune_compile,ktune_tuner,ktune_jit")
target_link_options(ktune PRIVATE
  LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map
  LINKER:-z,nodelete)
target_include_directories(ktune PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(ktune PUBLIC cxx_std_20)
# A minor release may add fields to public structures, so a program must be compiled again for it.
set_target_properties(ktune PROPERTIES LINKER_LANGUAGE CXX
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
