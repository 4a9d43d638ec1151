// Which launches are captured, how large they may be, and where they go.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <ktune/detail/units.hpp>

#include "base/fields.hpp"
#include "base/text.hpp"
#include "core/work/capture/capture.hpp"

namespace ktune::detail {

std::uint64_t most_captured_bytes() {
  const std::string limit = environment("KTUNE_CAPTURE_SIZE");
  try {
    return limit.empty() ? std::uint64_t{1} << 30 : parse_bytes(limit);
  } catch (const InputError& error) {
    throw InputError(fmt::format("KTUNE_CAPTURE_SIZE: {}", error.what()));
  }
}

fs::path capture_folder() {
  return absolute_path(fs::path(environment("KTUNE_CAPTURE_DIR")) / ".");
}

std::string capture_name(const Definition& definition, const Capture& capture) {
  std::string name = definition.name;
  std::ranges::replace_if(name, std::not_fn(is_word_character), '_');
  const Digest digest = hash_values(encode_spec(definition, false), definition.variant,
                                    capture.backend, capture.size);
  return fmt::format("{:.100}-{}-{:.8}{}", name, to_string(capture.size.range), digest.hex(),
                     capture_extension);
}

CaptureRequest parse_capture_request(const std::string& text, std::string_view place) {
  const std::size_t at = text.rfind('@');
  CaptureRequest request{text.substr(0, at)};
  if (at == std::string::npos) return request;
  const char* last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data() + at + 1, last, request.first_launch);
  if (error != std::errc() || end != last || request.first_launch == 0) {
    throw InputError(
        fmt::format("{}: in \"{}\", @ must be followed by a launch's number, from 1", place, text));
  }
  return request;
}

}  // namespace ktune::detail
