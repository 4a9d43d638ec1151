cmake_minimum_required(VERSION 3.25)
project(sums LANGUAGES Fortran)

find_package(ktune REQUIRED)

add_executable(sums main.f90)
target_link_libraries(sums PRIVATE ktune::fortran)
