cmake_minimum_required(VERSION 3.25)
project(sums LANGUAGES C)

find_package(ktune REQUIRED)

add_executable(sums main.c)
target_link_libraries(sums PRIVATE ktune::c)
