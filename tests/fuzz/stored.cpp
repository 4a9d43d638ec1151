// Binary files: .npy, captures and the byte format.

#include "base/fields.hpp"
#include "core/work/capture/capture.hpp"
#include "core/work/manifest/npy.hpp"
#include "core/work/source/unit.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace ktune::fuzz {
namespace {

using namespace detail;

/// What `read` makes of a file with these bytes. Nothing if it refuses them, naming the file.
template <class Result>
std::optional<Result> read_as_file(Result (*read)(const fs::path&), std::string_view bytes) {
  const std::string path = scratch_folder() + "/input";
  fs::remove(path);  // Overwriting would make some file systems flush.
  write_file(path, bytes);
  try {
    return read(path);
  } catch (const InputError& error) {
    require(std::string_view(error.what()).find(path) != std::string::npos,
            "an error names the file");
    return std::nullopt;
  }
}

bool check_npy(const std::string& input) {
  const std::optional<NpyArray> array = read_as_file(read_npy, input);
  if (!array) return false;
  const auto byte_at = [&](std::size_t at) { return static_cast<unsigned char>(input.at(at)); };
  const std::size_t start =
      (input[6] == 1 ? 10 : 12 + (byte_at(10) << 16)) + byte_at(8) + (std::size_t{byte_at(9)} << 8);
  const std::size_t end = start + array->data.size();
  require(end <= input.size() &&
              std::ranges::is_permutation(
                  array->data, std::as_bytes(std::span(input).subspan(start, end - start))),
          "an array is the bytes after the header, in some order");
  require(!read_as_file(read_npy, input.substr(0, end - 1)), "a file that is cut short is refused");
  return true;
}

Inputs npy_seeds() {
  const auto file = [](char version, const std::string& header) {
    return std::string("\x93NUMPY") + version + '\0' + static_cast<char>(header.size()) +
           std::string(version == 1 ? 1 : 3, '\0') + header +
           "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  };
  return {file(1, "{'descr': '<f4', 'fortran_order': False, 'shape': (3,), }            \n"),
          file(2, "{'descr': '>c8', 'fortran_order': True, 'shape': (2L, 1, 3)}         \n"),
          file(3, "{\"shape\": (0, 4294967296), 'fortran_order': True, 'descr': '|b1'}\n"),
          file(1, "{'descr': '>u2', 'fortran_order': True, 'shape': ()}\n")};
}

constexpr std::size_t preamble_bytes = 32;

/// Makes a capture's preamble agree with its header, or no mutant would get past the checksum.
std::string sealed(std::string file) {
  if (file.size() < preamble_bytes + 4) return file;
  const std::string header = file.substr(
      preamble_bytes, 4 + std::size_t{decode<std::uint32_t>(file.substr(preamble_bytes, 4))});
  return file.replace(
      12, 20,
      encode(static_cast<std::uint32_t>(header.size())) + std::string(hash_bytes(header).bytes()));
}

std::string capture_bytes(const KernelSpec& spec, const Capture& launch) {
  const std::string path = scratch_folder() + "/written";
  fs::remove(path);
  write_capture(path, spec, launch);
  return read_file(path).bytes;
}

bool check_capture(const std::string& input) {
  const std::optional<KernelSpec> spec = read_as_file(read_capture, sealed(input));
  if (!spec) return false;
  const std::string written = capture_bytes(*spec, *spec->capture);
  const std::optional<KernelSpec> again = read_as_file(read_capture, written);
  require(again && encode_spec(*again) == encode_spec(*spec) &&
              again->capture->storages == spec->capture->storages,
          "a capture that was read can be written and read again");
  std::string damaged = written;
  damaged[12 + hash_bytes(input).low % (written.size() - 12)] ^= 1;
  require(!read_as_file(read_capture, damaged), "a flipped bit is noticed");

  // What it holds must be safe to use, too.
  if (spec->sources->has_text()) render(*spec->sources, Language::cuda);
  try {
    define(*spec);
  } catch (const InputError&) {
    return false;
  }
  return true;
}

Inputs capture_seeds() {
  write_file(scratch_folder() + "/h.h", "#define TILE 2\n");
  KernelOptions options;
  options.language = Language::cuda;
  options.include = {scratch_folder()};
  options.options["host"] = {"-DA=1"};
  options.tune = {{"TILE", {1, 2.5, "x", true}}, {"block_size_x", {32}}};
  options.range = {"n"};
  options.where = {"TILE < n"};
  options.args = {{.name = "y", .count = "n", .rtol = 0.5}};
  options.precisions = {Precision::single, Precision::half};
  const KernelSpec spec = read_spec({{"k.cu", "#include <h.h>\n#undef TILE\n"}}, "k", "k", options);
  const Capture launch{.size = {Range{2}, {{"n", 2}}},
                       .arguments = {{Parameter::Kind::buffer, {Scalar::float32, 4}, "", 0, 4, 8},
                                     {.value = "1234"}},
                       .storages = {"0123456789ab"},
                       .variables = {{"bias", "4321"}},
                       .backend = "host"};
  return {capture_bytes(spec, launch)};
}

template <class T>
bool settles(std::string_view bytes) {
  std::string once;
  try {
    once = encode(decode<T>(bytes));
  } catch (const Error&) {
    return false;
  }
  require(encode(decode<T>(once)) == once, "what was decoded survives a round trip");
  return true;
}

/// Each input is read as each type, as happens to a row of the wrong kind.
bool check_archive(const std::string& input) {
  return std::ranges::count(std::array{settles<Record>(input), settles<DeviceInfo>(input),
                                       settles<Signature>(input), settles<Sources>(input)},
                            true) > 0;
}

Inputs archive_seeds() {
  Record record;
  record.config = {{"a", 1}, {"b", true}, {"c", 1.5}, {"d", "text"}};
  DeviceInfo device;
  device.targets = {"sm_90", "sm_80"};
  return {encode(record), encode(device), encode(Signature{"k", "k.cu", 1, {{"x"}, {"y"}}}),
          encode(scan({{"k.cu", "#define A\n#include <absent>\n"}}, {}))};
}

}  // namespace

const Subject npy{"npy", check_npy, npy_seeds, 3000};
const Subject capture{"capture", check_capture, capture_seeds, 2000};
const Subject archive{"archive", check_archive, archive_seeds, 3000};

}  // namespace ktune::fuzz
