# The Python package. Configured by itself, this folder compiles only the binding, and packs it with
# the ktune that KTUNE_BUILD names.
cmake_minimum_required(VERSION 3.25)
if(NOT TARGET ktune::ktune)
  project(ktune_python CXX)
  set(KTUNE_BUILD "" CACHE PATH "A build tree or installation of ktune")
  if(NOT EXISTS ${KTUNE_BUILD}/lib/ktune/ktune-worker)
    message(FATAL_ERROR "KTUNE_BUILD must name a folder with lib/ktune/ktune-worker")
  endif()
  set(ktune_DIR ${KTUNE_BUILD}/lib/cmake/ktune)
  find_package(ktune CONFIG REQUIRED)
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT nanobind_ROOT)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(ktune_python NB_SUPPRESS_WARNINGS NOMINSIZE NB_DOMAIN ktune
  native/array_use.cpp native/arrays.cpp native/call.cpp native/call_arrays.cpp
  native/call_fields.cpp native/checks.cpp native/copies.cpp native/marks.cpp
  native/elements.cpp native/functions.cpp native/operators.cpp native/quick_call.cpp
  native/autograd_gate.cpp native/place.cpp native/scalars.cpp native/shapes.cpp
  native/step_arrays.cpp native/step_callee.cpp native/step_run.cpp native/steps.cpp
  native/argument_options.cpp native/devices.cpp native/field.cpp native/memory.cpp
  native/module.cpp native/options.cpp native/results.cpp native/runtime.cpp native/transfers.cpp)
set_target_properties(nanobind-static PROPERTIES UNITY_BUILD OFF EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(ktune_python PRIVATE ktune::ktune)
target_include_directories(ktune_python PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_compile_definitions(ktune_python PRIVATE KTUNE_VERSION="${ktune_VERSION}")
target_compile_options(ktune_python PRIVATE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  $<$<BOOL:${KTUNE_WERROR}>:-Werror>)
set_target_properties(ktune_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  INSTALL_RPATH "$ORIGIN/lib" BUILD_WITH_INSTALL_RPATH ON)

# The package is laid out as an installation is, less the links, which a wheel cannot hold.
set(into_package COMPONENT python EXCLUDE_FROM_ALL)
set(private_dir $<TARGET_FILE_DIR:ktune::ktune>/ktune)
install(TARGETS ktune_python LIBRARY DESTINATION ktune ${into_package})
install(PROGRAMS $<TARGET_FILE:ktune::cli> DESTINATION ktune/bin ${into_package})
install(PROGRAMS $<TARGET_FILE:ktune::ktune> RENAME $<TARGET_SONAME_FILE_NAME:ktune::ktune>
  DESTINATION ktune/lib ${into_package})
install(PROGRAMS ${private_dir}/ktune-worker ${private_dir}/ktune-frontend.so
  DESTINATION ktune/lib/ktune ${into_package})
install(PROGRAMS ${private_dir}/ktune-mpi.so ${private_dir}/ktune-intercept-cuda.so
  DESTINATION ktune/lib/ktune OPTIONAL ${into_package})
install(DIRECTORY ${private_dir}/plugins DESTINATION ktune/lib/ktune USE_SOURCE_PERMISSIONS
  ${into_package})
# Clang's own headers, which only a portable build has.
install(DIRECTORY ${private_dir}/clang DESTINATION ktune/lib/ktune OPTIONAL ${into_package})

set(KTUNE_NOTICES "" CACHE PATH "The licences of what is inside, if it is not from Debian")
if(KTUNE_NOTICES)
  install(DIRECTORY ${KTUNE_NOTICES}/ DESTINATION ktune/notices ${into_package})
else()
  include(../cmake/Notices.cmake)
  ktune_install_notices(ktune/notices ${into_package})
endif()
file(GLOB notice ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${notice} DESTINATION ktune/notices RENAME nanobind.txt ${into_package})
# nanobind holds this library, whose licence is at the head of its headers.
file(READ ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h notice LIMIT 4096)
string(REGEX REPLACE "\\*/.*" "*/\n" notice "${notice}")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin_map.txt "${notice}")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/robin_map.txt DESTINATION ktune/notices ${into_package})
