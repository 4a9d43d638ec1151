cmake_minimum_required(VERSION 3.25)
project(shallow_water LANGUAGES CXX)

set(SHALLOW_WATER_TARGETS "host:native" CACHE STRING "What the kernels are compiled for in advance")

find_package(ktune REQUIRED)
set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

add_executable(shallow_water main.cpp solver.cpp strip.cpp stoker.cpp)
target_link_libraries(shallow_water PRIVATE ktune::ktune MPI::MPI_CXX)

# The bundle keeps the sources, so a device of any other target compiles them at its first run.
ktune_add_bundle(kernels SOURCES kernels TARGETS ${SHALLOW_WATER_TARGETS})
