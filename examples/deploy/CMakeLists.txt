cmake_minimum_required(VERSION 3.25)
project(sharpen LANGUAGES CXX)

set(SHARPEN_TARGETS "cuda:sm_80;cuda:sm_90;cuda:compute_80;host:x86-64"
  CACHE STRING "What the kernels are compiled for")

find_package(ktune REQUIRED)

add_executable(sharpen main.cpp)
target_link_libraries(sharpen PRIVATE ktune::ktune)
set_target_properties(sharpen PROPERTIES
  INSTALL_RPATH "$ORIGIN/../lib" INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS sharpen)

# One file for each kind of machine, written there by `ktune cache export tuning/NAME.json`
# in this folder.
file(GLOB records CONFIGURE_DEPENDS tuning/*.json)
ktune_add_bundle(kernels
  SOURCES kernels
  TARGETS ${SHARPEN_TARGETS}
  RECORDS ${records}
  NO_SOURCES
  DESTINATION share/sharpen)
