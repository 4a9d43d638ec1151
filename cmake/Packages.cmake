# What `cpack` makes: a tarball that can be unpacked anywhere, and a Debian package for /usr.
set(CPACK_GENERATOR TGZ)
find_program(KTUNE_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(KTUNE_DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_SYSTEM_NAME linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT ktune CACHE STRING "The packages' maintainer, as NAME <ADDRESS>")
set(CPACK_PACKAGE_DESCRIPTION [[
ktune compiles CUDA, HIP, OpenCL and C/C++ kernels at run time, keeps the
binaries in SQLite, finds each kernel's fastest configuration on each device,
and ships both in one file. This package has the command, the libraries for
C++, C and Fortran, and the back ends.]])

# These are read or run. PrepareDeb.cmake adds what is linked.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libclang-common-${KTUNE_CLANG_VERSION}-dev, g++ | clang")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ocl-icd-libopencl1 | libopencl1")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "pocl-opencl-icd | opencl-icd, libamdhip64-dev")
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/PrepareDeb.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)

set(control ${PROJECT_BINARY_DIR}/debian-control)
file(CONFIGURE OUTPUT ${control}/triggers CONTENT "activate-noawait ldconfig\n")
# Packages of programs that link the library then depend on a ktune that has their soname.
get_target_property(abi ktune SOVERSION)
set(CPACK_DEBIAN_PACKAGE_PROVIDES "libktune${abi} (= ${PROJECT_VERSION})")
file(CONFIGURE OUTPUT ${control}/shlibs
  CONTENT "libktune ${abi} libktune${abi} (>= ${PROJECT_VERSION})
libktune-c 1 ktune (>= ${PROJECT_VERSION})\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/triggers ${control}/shlibs)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)

include(CPack)
