#pragma once

#include <ktune/signature.hpp>
#include <ktune/tuning.hpp>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/archive.hpp"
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
  std::string name;
  std::uint64_t lead = 0;        ///< The kernel's pointer is so far beyond `offset`.
  bool follows_formula = false;  ///< Its value is the manifest's, for each configuration.
};

/// A buffer that a kernel reaches through another, or through a variable.
struct ReachedBuffer {
  CapturedArgument where;
  std::string path;  ///< As `args` names it: "items.data" for "items[3].data".
  std::uint32_t kernel = 0;
  std::uint32_t layout = 0;  ///< Of the pointer, in that kernel's signature.
};

/// The pointers in one storage or variable that lead into one storage. Until they are aimed, each
/// holds its offset in that.
struct Links {
  std::int32_t storage = -1;
  std::string variable;  ///< If `storage` is -1.
  std::int32_t target = 0;
  std::vector<std::uint64_t> places;

  /// `start` is where the target lies.
  void aim(std::span<char> contents, const void* start) const;
};
KTUNE_FIELDS(Links, v.storage, v.variable, v.target, v.places)

/// One of a step's launches.
struct CapturedLaunch {
  std::uint32_t kernel = 0;
  Size size;
  std::uint64_t shared_bytes = 0;
  std::array<std::uint8_t, 3> cluster{};
  std::optional<Grid> grid;  ///< If the step gives this and the block.
  Block block;
  std::vector<CapturedArgument> arguments;
};

/// What a step launches with these values of its own parameters.
struct CapturedCall {
  Values shared;
  std::vector<CapturedLaunch> launches;
};

/// All that an application gave one launch or one call of a step, but for the kernels.
struct Capture {
  Size size;
  std::uint64_t shared_bytes = 0;
  std::vector<CapturedArgument> arguments;  ///< A kernel's parameters, and then their fields.
  std::vector<std::string> storages;        ///< Buffers that overlap share one.
  std::map<std::string, std::string> variables;
  std::uint32_t cache_config = 0;
  std::string backend;
  std::string model;  ///< The device's name.
  std::string
      reference;  ///< The encoded KernelSpec of the manifest's reference, if that is a table.
  /// The manifest's `expect` by argument, if its data is that of this launch.
  std::map<std::string, std::string> expected;
  std::array<std::uint8_t, 3> cluster{};  ///< As Launch has it.
  std::vector<ReachedBuffer> reached;
  std::vector<Links> links;
  // Of a step:
  std::vector<CapturedCall> calls;
  std::vector<std::int32_t> workspaces;  ///< The storage of each, or -1 if it is empty.
  // Of a program that knows nothing of ktune, whose own results are in `expected`:
  std::map<std::string, std::string> expected_variables;
  std::string program;           ///< Its encoded ProgramFacts.
  std::vector<Values> launches;  ///< The ranges and scalars of its other launches.
};

/// The most bytes that the buffers of a captured launch may have. A meaningless
/// KTUNE_CAPTURE_SIZE is an InputError.
std::uint64_t most_captured_bytes();
/// Where captures go.
fs::path capture_folder();
/// "blur-1024x768-3f2a9c1e.ktcap". The digits tell variants, back ends and named sizes apart.
std::string capture_name(const Definition& definition, const Capture& capture);

/// A kernel that is to be captured.
struct CaptureRequest {
  std::string name;
  std::uint64_t first_launch = 1;
};
/// "blur" or "blur@100". An InputError starts with `place`.
CaptureRequest parse_capture_request(const std::string& text, std::string_view place);

/// By its name or its first bytes.
bool is_capture_file(const fs::path& path);

/// The file appears whole or not at all, and only its owner may read it.
void write_capture(const fs::path& path, const KernelSpec& kernel, const Capture& capture);

/// The kernel, with its `capture`. Throws InputError if the file is not whole.
KernelSpec read_capture(const fs::path& path);

}  // namespace ktune::detail
