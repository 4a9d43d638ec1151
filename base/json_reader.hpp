#pragma once

#include <cstdint>
#include <functional>
#include <ktune/error.hpp>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>

namespace ktune::detail {

/// Whether an object may have a key twice. The last one then counts.
enum class RepeatedKeys : std::uint8_t { refused, allowed };

/// Keys such as "$schema", "_comment" and "//" are notes, by common use.
inline bool is_note_key(std::string_view key) { return key.find_first_of("$_/#") == 0; }

/// The text ends before its brackets are closed.
class UnfinishedJson : public InputError {
 public:
  using InputError::InputError;
};

/// Told of each object or list once it is complete, with the keys that lead to it from the root.
/// An item of a list has an empty key.
using JsonObserver = std::function<void(std::span<const std::string> path)>;

/// Reads text from normalize_text, which may have comments, into `root`. Throws an InputError that
/// starts with `file` if it is not JSON, or is too deep or too long. `root` then has what came
/// before the error.
void read_json(std::string_view text, const std::string& file, RepeatedKeys repeated,
               nlohmann::json& root, const JsonObserver& observer = {});

/// The same for a whole file in which no object has a key twice.
nlohmann::json parse_json(std::string_view text, const std::string& file);

}  // namespace ktune::detail
