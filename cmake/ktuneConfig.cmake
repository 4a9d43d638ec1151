# The real path, for /lib may be a link to /usr/lib, and there is no /include.
get_filename_component(_ktune_dir "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${_ktune_dir}/ktuneTargets.cmake")
include("${_ktune_dir}/ktuneBundle.cmake")
include("${_ktune_dir}/ktuneFortran.cmake")
_ktune_add_fortran("${_ktune_dir}/../../ktune/fortran" "${CMAKE_CURRENT_BINARY_DIR}")

# A plugin that is installed here is found with no KTUNE_PLUGIN_PATH.
get_filename_component(ktune_PLUGIN_DIR "${_ktune_dir}/../../ktune/plugins" ABSOLUTE)
unset(_ktune_dir)
