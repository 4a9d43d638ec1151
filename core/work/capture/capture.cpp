// A capture file is a Preamble, an encoded CaptureHeader, and then the bare bytes of each storage.

#include "core/work/capture/capture.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <ktune/detail/units.hpp>

#include "base/fields.hpp"
#include "base/memory_limit.hpp"
#include "base/replacement.hpp"
#include "base/size_limit.hpp"
#include "base/stored_files.hpp"
#include "core/work/kernel/step.hpp"

namespace ktune::detail {

KTUNE_FIELDS(CapturedArgument, v.kind, v.type, v.value, v.storage, v.offset, v.bytes, v.name,
             v.lead, v.follows_formula)
KTUNE_FIELDS(ReachedBuffer, v.where, v.path, v.kernel, v.layout)
KTUNE_FIELDS(CapturedLaunch, v.kernel, v.size, v.shared_bytes, v.cluster, v.grid, v.block,
             v.arguments)
KTUNE_FIELDS(CapturedCall, v.shared, v.launches)
KTUNE_FIELDS(Capture, v.size, v.shared_bytes, v.arguments, v.variables, v.cache_config, v.backend,
             v.model, v.reference, v.expected, v.cluster, v.reached, v.links, v.calls, v.workspaces,
             v.expected_variables, v.program, v.launches)

struct CaptureHeader {
  std::string spec;
  Values variant;
  Capture capture;
  std::vector<std::uint64_t> lengths;  ///< Of the storages.
  std::vector<Digest> checksums;
};
KTUNE_FIELDS(CaptureHeader, v.spec, v.variant, v.capture, v.lengths, v.checksums)

namespace {

constexpr std::array<char, 8> capture_magic{'k', 't', 'u', 'n', 'e', 'c', 'a', 'p'};
static_assert(std::ranges::equal(capture_magic, capture_start));
/// Version 2 adds what an older reader would pass over: pointers that were followed, descriptors,
/// launch modes, steps and whole programs.
constexpr std::uint32_t capture_version = 2;

struct Preamble {
  std::array<char, 8> magic = capture_magic;
  std::uint32_t version = capture_version;
  std::uint32_t header_bytes = 0;
  Digest header_checksum;
};
static_assert(std::has_unique_object_representations_v<Preamble>);

/// Takes a file's parts in turn. Nothing is allocated for a part that is not there.
class Parts {
 public:
  explicit Parts(const fs::path& path) {
    // This fails for a pipe, which must not be opened, as that would wait for a writer.
    std::error_code error;
    left_ = fs::file_size(path, error);
    if (error) throw Error(file_id(path) ? "it is not a regular file" : error.message());
    if (left_ > largest_data_file()) {
      throw Error(fmt::format("it has {}, and the limit is half the memory, {}",
                              format_bytes(left_), format_bytes(largest_data_file())));
    }
    file_.open(path, std::ios::binary);
    if (!file_) throw Error(system_reason());
  }

  std::string take(std::uint64_t bytes) {
    if (bytes > left_) throw Error("it is cut short");
    left_ -= bytes;
    std::string part(bytes, '\0');
    if (!file_.read(part.data(), static_cast<std::streamsize>(bytes))) throw Error(system_reason());
    return part;
  }
  std::string take(std::uint64_t bytes, const Digest& checksum) {
    std::string part = take(bytes);
    if (hash_bytes(part) != checksum) throw Error("it is damaged");
    return part;
  }

 private:
  std::ifstream file_;
  std::uint64_t left_ = 0;
};

bool lies_within(const CapturedArgument& argument, const std::vector<std::string>& storages) {
  if (argument.storage < 0) return true;
  if (std::cmp_greater_equal(argument.storage, storages.size())) return false;
  const std::size_t length = storages[argument.storage].size();
  return argument.offset <= length && argument.bytes <= length - argument.offset &&
         argument.lead <= argument.bytes;
}

/// Whether each index and offset in it leads somewhere.
bool is_connected(const KernelSpec& spec, const Capture& capture) {
  const std::vector<std::string>& storages = capture.storages;
  const std::size_t kernels = spec.step ? spec.step->kernels.size() : 1;
  const auto is_sound = [&](const CapturedArgument& each) {
    return lies_within(each, storages) && each.type.scalar <= Scalar::long_double &&
           (each.kind != Parameter::Kind::value || each.value.empty() ||
            each.value.size() >= each.type.size);
  };
  const auto is_sound_launch = [&](const CapturedLaunch& each) {
    const std::uint32_t dimensions = each.size.range.dimensions;
    return each.kernel < kernels && dimensions >= 1 && dimensions <= 3 && each.block.total() != 0 &&
           std::ranges::all_of(each.arguments, is_sound);
  };
  const auto is_storage = [&](std::int32_t index) {
    return index >= 0 && std::cmp_less(index, storages.size());
  };
  const auto are_sound = [&](const Links& links) {
    const auto variable = capture.variables.find(links.variable);
    if (!is_storage(links.target) ||
        (links.storage < 0 ? variable == capture.variables.end() : !is_storage(links.storage)))
      return false;
    const std::size_t size =
        (links.storage < 0 ? variable->second : storages[links.storage]).size();
    return std::ranges::all_of(links.places, [&](std::uint64_t place) {
      return place <= size && size - place >= sizeof(void*);
    });
  };
  return std::ranges::all_of(capture.arguments, is_sound) &&
         std::ranges::all_of(capture.links, are_sound) &&
         std::ranges::all_of(capture.reached,
                             [&](const ReachedBuffer& each) {
                               return each.kernel < kernels && is_sound(each.where);
                             }) &&
         std::ranges::all_of(capture.workspaces,
                             [&](std::int32_t each) { return each == -1 || is_storage(each); }) &&
         capture.calls.empty() == (spec.step == nullptr) &&
         std::ranges::all_of(capture.calls, [&](const CapturedCall& call) {
           return std::ranges::all_of(call.launches, is_sound_launch);
         });
}

/// Whether each enumeration has one of its own values.
bool has_known_values(const KernelOptions& options, const Capture& capture) {
  const auto is_known = [](const ArgumentOptions& each) { return each.compare <= Compare::none; };
  const Language language = options.language.value_or(Language::cuda);
  return std::has_single_bit(static_cast<unsigned>(language)) && language <= Language::cxx &&
         options.dialect <= Dialect::kernel_tuner && std::ranges::all_of(options.args, is_known) &&
         std::ranges::all_of(options.variables, is_known) &&
         std::ranges::all_of(options.precisions,
                             [](Precision each) { return each <= Precision::fast; }) &&
         capture.cache_config < cache_configs.size();
}

KernelSpec read_parts(Parts parts) {
  Preamble preamble;
  parts.take(sizeof preamble).copy(reinterpret_cast<char*>(&preamble), sizeof preamble);
  if (preamble.magic != capture_magic) throw Error("it is not a capture");
  if (preamble.version > capture_version) throw Error("it is from a newer release of ktune");
  auto header = decode<CaptureHeader>(parts.take(preamble.header_bytes, preamble.header_checksum));
  Capture& capture = header.capture;
  for (std::size_t i = 0; i < std::min(header.lengths.size(), header.checksums.size()); ++i)
    capture.storages.push_back(parts.take(header.lengths[i], header.checksums[i]));
  KernelSpec spec = decode_spec(header.spec);
  const std::uint32_t dimensions = capture.size.range.dimensions;
  if (dimensions < 1 || dimensions > 3 || !has_known_values(spec.options, capture) ||
      !is_connected(spec, capture) ||
      (spec.step && !std::ranges::all_of(spec.step->kernels, [&](const KernelSpec& each) {
         return has_known_values(each.options, capture);
       })))
    throw Error("it is malformed");
  if (!capture.reference.empty() &&
      !has_known_values(decode_spec(capture.reference).options, capture))
    throw Error("it is malformed");
  spec.variant = std::move(header.variant);
  spec.capture = std::make_shared<const Capture>(std::move(capture));
  return spec;
}

}  // namespace

void Links::aim(std::span<char> contents, const void* start) const {
  for (const std::uint64_t place : places) {
    std::uintptr_t address = 0;
    std::memcpy(&address, &contents[place], sizeof address);
    address += reinterpret_cast<std::uintptr_t>(start);
    std::memcpy(&contents[place], &address, sizeof address);
  }
}

bool is_capture_file(const fs::path& path) {
  return path.extension() == capture_extension ||
         (fs::is_regular_file(path) && read_start(path, capture_start.size()) == capture_start);
}

void write_capture(const fs::path& path, const KernelSpec& kernel, const Capture& capture) {
  if (const StoredKind kind = stored_kind(path);
      kind != StoredKind::none && kind != StoredKind::capture)
    throw Error(fmt::format("{} holds {}, which would be lost", path.string(), title(kind)));
  // The round trip copies the capture without its storages.
  CaptureHeader described{encode_spec(kernel), kernel.variant, decode<Capture>(encode(capture))};
  for (const std::string& storage : capture.storages) {
    described.lengths.push_back(storage.size());
    described.checksums.push_back(hash_bytes(storage));
  }
  const std::string header = encode(described);
  const Preamble preamble{.header_bytes = static_cast<std::uint32_t>(header.size()),
                          .header_checksum = hash_bytes(header)};

  const SizeLimitGuard limited;
  const Replacement<Error> replacement(path, S_IRUSR | S_IWUSR);
  std::ofstream file(replacement.path(), std::ios::binary);
  file << std::string_view(reinterpret_cast<const char*>(&preamble), sizeof preamble) << header;
  for (const std::string& storage : capture.storages) file << storage;
  file.close();
  if (!file) throw Error(fmt::format("cannot write {}: {}", path.string(), system_reason()));
  replacement.commit();
}

KernelSpec read_capture(const fs::path& path) {
  try {
    KernelSpec spec = read_parts(Parts(path));
    spec.provenance = {.folder = fs::current_path(), .listing = path};
    return spec;
  } catch (const Error& error) {
    throw InputError(fmt::format("cannot read the capture {}: {}", path.string(), error.what()));
  }
}

}  // namespace ktune::detail
