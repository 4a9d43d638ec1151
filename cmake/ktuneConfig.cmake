include(${CMAKE_CURRENT_LIST_DIR}/ktuneTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/ktuneBundle.cmake)
