#pragma once

#include <string>
#include <string_view>

namespace ktune::detail {

/// A file's bytes without their byte-order mark, and in UTF-8 if the mark is that of UTF-16.
/// Damaged UTF-16 gives the text before the damage and then a zero byte, which no text has.
std::string decode_text(std::string bytes);

/// The bytes, with U+FFFD in place of each sequence that is not UTF-8.
std::string valid_utf8(std::string_view bytes);

}  // namespace ktune::detail
