# For scripts/wheel. Such a build holds Clang and fmt, and remembers no folder of this machine.
option(KTUNE_PORTABLE "Build for machines that have none of ktune's dependencies" OFF)
mark_as_advanced(KTUNE_PORTABLE)

find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
if(KTUNE_PORTABLE)
  # The linker then drops the library as unused.
  set_property(TARGET fmt::fmt PROPERTY INTERFACE_COMPILE_DEFINITIONS FMT_HEADER_ONLY)
endif()
find_package(nlohmann_json 3.11 REQUIRED)
find_package(SQLite3 3.35 REQUIRED)

# Linked statically, so that an installation runs where Boost is absent. conda-forge has no such
# libraries, so a portable wheel carries the shared ones.
if(NOT KTUNE_PORTABLE)
  set(Boost_USE_STATIC_LIBS ON)
endif()
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options context)

find_path(KTUNE_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
add_library(ktune_xxhash INTERFACE)
target_include_directories(ktune_xxhash SYSTEM INTERFACE ${KTUNE_XXHASH_INCLUDE_DIR})
target_compile_definitions(ktune_xxhash INTERFACE XXH_INLINE_ALL)

find_path(KTUNE_ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(KTUNE_ZSTD_LIBRARY zstd REQUIRED)

# The next three are header-only, for the same reason as Boost.
find_path(KTUNE_TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

find_path(KTUNE_UTFCPP_INCLUDE_DIR utf8/checked.h PATH_SUFFIXES utf8cpp REQUIRED)
add_library(ktune_utfcpp INTERFACE)
target_include_directories(ktune_utfcpp SYSTEM INTERFACE ${KTUNE_UTFCPP_INCLUDE_DIR})

find_package(Eigen3 REQUIRED NO_MODULE)

# Clang's own CMake package insists on every tool and static library of LLVM's being installed.
file(GLOB llvm_folders /usr/lib/llvm-*)
list(SORT llvm_folders COMPARE NATURAL ORDER DESCENDING)
find_path(KTUNE_LLVM_ROOT include/clang/Tooling/Tooling.h HINTS /usr/lib/llvm-16 ${llvm_folders}
  DOC "The installation of LLVM and Clang, 16 or later, that reads sources" REQUIRED)
file(STRINGS ${KTUNE_LLVM_ROOT}/include/clang/Basic/Version.inc KTUNE_CLANG_VERSION
  REGEX "define CLANG_VERSION_MAJOR ")
string(REGEX MATCH "[0-9]+" KTUNE_CLANG_VERSION "${KTUNE_CLANG_VERSION}")
if(KTUNE_CLANG_VERSION LESS 16)
  message(FATAL_ERROR "${KTUNE_LLVM_ROOT} has Clang ${KTUNE_CLANG_VERSION}, and ktune needs 16 or "
    "later: run scripts/install-packages, or set KTUNE_LLVM_ROOT")
endif()
add_library(ktune_clang INTERFACE)
target_include_directories(ktune_clang SYSTEM INTERFACE ${KTUNE_LLVM_ROOT}/include)
if(KTUNE_PORTABLE)
  # The linker takes what the front end uses, which is a fraction of the shared libraries.
  file(GLOB archives ${KTUNE_LLVM_ROOT}/lib/libclang[A-Z]*.a ${KTUNE_LLVM_ROOT}/lib/libLLVM*.a)
  find_library(KTUNE_ZLIB_LIBRARY libz.a REQUIRED)
  target_link_libraries(ktune_clang INTERFACE
    -Wl,--start-group ${archives} -Wl,--end-group ${KTUNE_ZSTD_LIBRARY} ${KTUNE_ZLIB_LIBRARY})
  # The front end looks for Clang's own headers beside the file that holds Clang.
  file(COPY ${KTUNE_LLVM_ROOT}/lib/clang/${KTUNE_CLANG_VERSION}/include
    DESTINATION ${PROJECT_BINARY_DIR}/${KTUNE_PRIVATE_DIR}/clang/${KTUNE_CLANG_VERSION})
  set(llvm_libraries /usr/lib/llvm-${KTUNE_CLANG_VERSION}/lib)
else()
  foreach(name clang-cpp LLVM)
    unset(library)
    find_library(library NAMES ${name}-${KTUNE_CLANG_VERSION} ${name} NAMES_PER_DIR
      HINTS ${KTUNE_LLVM_ROOT} PATH_SUFFIXES lib lib64 NO_CACHE REQUIRED)
    target_link_libraries(ktune_clang INTERFACE ${library})
  endforeach()
  cmake_path(GET library PARENT_PATH llvm_libraries)
endif()
target_compile_definitions(ktune_clang
  INTERFACE KTUNE_CLANG_RESOURCE_DIR="${llvm_libraries}/clang/${KTUNE_CLANG_VERSION}")

# Optional. -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON leaves it out.
if(PROJECT_IS_TOP_LEVEL)
  # FindMPI caches the effect, which would take MPI's C++ bindings from a parent project too.
  set(MPI_CXX_SKIP_MPICXX ON)
endif()
find_package(MPI QUIET COMPONENTS CXX)
