cmake_minimum_required(VERSION 3.25)
project(ktune VERSION 0.2.0 LANGUAGES C CXX
  DESCRIPTION "Run-time compilation, caching and tuning of GPU kernels")

option(KTUNE_BUILD_TESTS "Build the tests" OFF)
option(KTUNE_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(KTUNE_WERROR "Treat compiler warnings as errors" OFF)
option(KTUNE_BUILD_PYTHON "Build the Python binding, as pip does" OFF)
set(KTUNE_REQUIRE_PLUGINS "" CACHE STRING "Plugins whose absence is an error, such as cuda;hip")

set(has_gtest OFF)
if(PROJECT_IS_TOP_LEVEL AND NOT KTUNE_BUILD_PYTHON)
  find_package(GTest QUIET)
  set(has_gtest ${GTest_FOUND})
endif()
option(KTUNE_BUILD_CONFORMANCE "Build ktune-conformance, which needs GoogleTest" ${has_gtest})

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# The build tree is laid out as an installation is, so the library finds its parts in both.
include(GNUInstallDirs)
set(KTUNE_PRIVATE_DIR ${CMAKE_INSTALL_LIBDIR}/ktune)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_BINDIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${CMAKE_INSTALL_LIBDIR})
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
# For dependencies outside the system's folders.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

include(cmake/Dependencies.cmake)
include(cmake/Embed.cmake)

add_library(ktune_settings INTERFACE)
target_include_directories(ktune_settings
  INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(ktune_settings INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
  $<$<BOOL:${KTUNE_WERROR}>:-Werror>)

# One folder's code. libktune holds all the layers; the worker and the unit tests take what they use.
function(ktune_add_layer target)
  add_library(${target} STATIC ${ARGN})
  target_link_libraries(${target} PUBLIC ktune_settings fmt::fmt)
endfunction()

add_subdirectory(plugins)
add_subdirectory(base)
add_subdirectory(core)
add_subdirectory(frontend)
add_subdirectory(cache)
add_subdirectory(compile)
add_subdirectory(tuner)
add_subdirectory(jit)
add_subdirectory(project)
include(cmake/Library.cmake)
add_subdirectory(c)
add_subdirectory(worker)
add_subdirectory(cli)

include(cmake/Layout.cmake)
include(cmake/Install.cmake)

if(KTUNE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(KTUNE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
elseif(KTUNE_BUILD_CONFORMANCE)
  add_subdirectory(tests/conformance)
endif()
if(KTUNE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Packages.cmake)
endif()
