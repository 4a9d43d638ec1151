find_package(Threads REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(SQLite3 3.35 REQUIRED)

# Linked statically, so that an installation runs where Boost is absent.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS program_options context)

find_path(KTUNE_XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
add_library(ktune_xxhash INTERFACE)
target_include_directories(ktune_xxhash SYSTEM INTERFACE ${KTUNE_XXHASH_INCLUDE_DIR})
target_compile_definitions(ktune_xxhash INTERFACE XXH_INLINE_ALL)

find_path(KTUNE_ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(KTUNE_ZSTD_LIBRARY zstd REQUIRED)

# Header-only, for the same reason as Boost.
find_path(KTUNE_TOML_INCLUDE_DIR toml++/toml.h REQUIRED)

# Only the headers: a worker opens the library when it first reads a source.
file(GLOB llvm_folders /usr/lib/llvm-*)
list(SORT llvm_folders COMPARE NATURAL ORDER DESCENDING)
find_path(KTUNE_CLANG_INCLUDE_DIR clang-c/Index.h
  HINTS /usr/lib/llvm-16 ${llvm_folders} PATH_SUFFIXES include REQUIRED)

# Optional. -DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON leaves it out.
if(PROJECT_IS_TOP_LEVEL)
  # FindMPI caches the effect, which would take MPI's C++ bindings from a parent project too.
  set(MPI_CXX_SKIP_MPICXX ON)
endif()
find_package(MPI QUIET COMPONENTS CXX)
