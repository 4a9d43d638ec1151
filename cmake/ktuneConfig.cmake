include(${CMAKE_CURRENT_LIST_DIR}/ktuneTargets.cmake)
