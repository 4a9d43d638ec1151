add_library(ktune SHARED
  cache.cpp defaults.cpp destination.cpp own_values.cpp program.cpp recorded.cpp records.cpp
  session.cpp
  cluster/parcels.cpp cluster/service.cpp cluster/share_work.cpp cluster/switchboard.cpp
  launch/arguments.cpp launch/function.cpp launch/function_state.cpp launch/modules.cpp
  launch/capturer.cpp launch/function_tuning.cpp launch/handles.cpp launch/snapshot.cpp
  launch/counts.cpp launch/expectation.cpp launch/families.cpp launch/launcher.cpp
  launch/lengths.cpp launch/loader.cpp launch/shared_variable.cpp launch/stream_order.cpp
  launch/launch_mutex.cpp launch/variable_types.cpp launch/variables.cpp
  ../project/build.cpp ../project/builder.cpp ../project/destinations.cpp ../project/doctor.cpp
  ../project/draft.cpp ../project/history.cpp ../project/inspect.cpp ../project/kernels.cpp
  ../project/manifest_tuning.cpp ../project/precisions.cpp ../project/run.cpp ../project/spaces.cpp ../project/vary.cpp
  tuning/first_launch.cpp tuning/hints.cpp tuning/evidence.cpp tuning/tuning.cpp)
add_library(ktune::ktune ALIAS ktune)

# The lower layers hold public functions that nothing here calls, so all their objects are taken.
target_link_libraries(ktune PRIVATE ktune_tuner)
set_property(TARGET ktune PROPERTY
  LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,ktune_base,ktune_work,ktune_runtime,ktune_cache,ktune_compile,ktune_tuner")
target_link_options(ktune PRIVATE
  LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
  LINKER:-z,nodelete)
target_include_directories(ktune PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_definitions(ktune PRIVATE KTUNE_VERSION="${PROJECT_VERSION}"
  KTUNE_OWN_BACKENDS="${KTUNE_OWN_BACKENDS}" KTUNE_OWN_COMPILERS="${KTUNE_OWN_COMPILERS}")
target_compile_features(ktune PUBLIC cxx_std_20)
# A minor release may add fields to public structures, so a program must be compiled again for it.
set_target_properties(ktune PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
