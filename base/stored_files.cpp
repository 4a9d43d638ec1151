#include "base/stored_files.hpp"

#include <algorithm>

#include "base/encoding.hpp"

namespace ktune::detail {

StoredKind stored_kind(const fs::path& file) {
  constexpr std::size_t application_id_at = 68;
  constexpr std::uintmax_t most_text = std::uintmax_t{64} << 20;
  std::error_code not_regular;
  const std::uintmax_t size = fs::file_size(file, not_regular);
  if (not_regular) return StoredKind::none;
  const std::string start = read_start(file, 128);
  if (start.starts_with(capture_start)) return StoredKind::capture;
  if (start.find("ktuB", application_id_at) == application_id_at) return StoredKind::bundle;
  if (start.starts_with("SQLite format 3")) return StoredKind::database;
  // A tool may have reordered the keys.
  const std::string text = decode_text(read_start(file, std::min(size, most_text)));
  return text.find("\"ktune_records\"") == std::string::npos ? StoredKind::none
                                                             : StoredKind::records;
}

std::string_view title(StoredKind kind) {
  constexpr std::string_view titles[] = {"nothing of ktune's", "tuning records", "a bundle",
                                         "a cache or another database", "a capture"};
  return titles[static_cast<std::size_t>(kind)];
}

}  // namespace ktune::detail
