# CPack runs this between installing a package's files and packing them.
cmake_minimum_required(VERSION 3.25)
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()
set(root "${CPACK_TEMPORARY_DIRECTORY}")
set(usr "${root}${CPACK_PACKAGING_INSTALL_PREFIX}")

# Debian's zsh looks elsewhere than others do, and its man pages are compressed.
if(EXISTS "${usr}/share/zsh/site-functions")
  file(RENAME "${usr}/share/zsh/site-functions" "${usr}/share/zsh/vendor-completions")
  execute_process(COMMAND gzip -9nr "${usr}/share/man" COMMAND_ERROR_IS_FATAL ANY)
endif()

# CPack's own use of dpkg-shlibdeps would make MPI a dependency, though only --mpi opens it.
file(GLOB_RECURSE needed "${usr}/bin/*" "${usr}/libktune.so.*.*" "${usr}/ktune-worker"
  "${usr}/ktune-frontend.so" "${usr}/ktune-intercept-*.so" "${usr}/ktune-[0-9]*.so")
file(GLOB_RECURSE suggested "${usr}/ktune-mpi.so")
# It finds libktune as it would in a source package that has been built.
file(WRITE "${CPACK_TOPLEVEL_DIRECTORY}/debian/control" "Source: ktune\n\nPackage: ktune\nArchitecture: any\n")
file(MAKE_DIRECTORY "${root}/DEBIAN")
execute_process(
  COMMAND dpkg-shlibdeps -O --ignore-missing-info -xktune ${needed} -dSuggests ${suggested}
  WORKING_DIRECTORY "${CPACK_TOPLEVEL_DIRECTORY}" OUTPUT_VARIABLE found COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE "${root}/DEBIAN")
foreach(field Depends Suggests)
  string(TOUPPER CPACK_DEBIAN_PACKAGE_${field} variable)
  if(found MATCHES "shlibs:${field}=([^\n]+)")
    string(APPEND ${variable} ", ${CMAKE_MATCH_1}")
  endif()
endforeach()
