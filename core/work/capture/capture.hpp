#pragma once

#include <ktune/signature.hpp>
#include <ktune/tuning.hpp>
#include <map>
#include <string>
#include <vector>

#include "core/work/kernel/definition.hpp"

namespace ktune::detail {

inline constexpr std::string_view capture_extension = ".ktcap";

struct CapturedArgument {
  Parameter::Kind kind = Parameter::Kind::value;
  Type type;
  std::string value;          ///< The bytes of one that is passed by value.
  std::int32_t storage = -1;  ///< Where a buffer lies, or -1 for a null one.
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;  ///< Of a buffer or a local array.
};

/// All that an application gave one launch, but for the kernel.
struct Capture {
  Size size;
  std::uint64_t shared_bytes = 0;
  std::vector<CapturedArgument> arguments;
  std::vector<std::string> storages;  ///< Buffers that overlap share one.
  std::map<std::string, std::string> variables;
  std::uint32_t cache_config = 0;
  std::string backend;
  std::string model;  ///< The device's name.
  std::string
      reference;  ///< The encoded KernelSpec of the manifest's reference, if that is a table.
  /// The manifest's `expect` by argument, if its data is that of this launch.
  std::map<std::string, std::string> expected;
  std::array<std::uint8_t, 3> cluster{};  ///< As Launch has it.
};

/// By its name or its first bytes.
bool is_capture_file(const fs::path& path);

/// The file appears whole or not at all, and only its owner may read it.
void write_capture(const fs::path& path, const KernelSpec& kernel, const Capture& capture);

/// The kernel, with its `capture`. Throws InputError if the file is not whole.
KernelSpec read_capture(const fs::path& path);

}  // namespace ktune::detail
