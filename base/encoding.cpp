#include "base/encoding.hpp"

#include <utf8.h>

#include <iterator>

namespace ktune::detail {

std::string decode_text(std::string bytes) {
  if (bytes.starts_with("\xEF\xBB\xBF")) return bytes.substr(3);
  const bool is_big_endian = bytes.starts_with("\xFE\xFF");
  if (!is_big_endian && !bytes.starts_with("\xFF\xFE")) return bytes;

  std::u16string units;
  for (std::size_t at = 2; at + 1 < bytes.size(); at += 2) {
    const unsigned char first = bytes[at], second = bytes[at + 1];
    units += static_cast<char16_t>(is_big_endian ? first << 8 | second : second << 8 | first);
  }
  if (bytes.size() % 2 != 0) units += u'\0';
  std::string text;
  try {
    utf8::utf16to8(units.begin(), units.end(), std::back_inserter(text));
  } catch (const utf8::exception&) {
    text += '\0';
  }
  return text;
}

std::string valid_utf8(std::string_view bytes) {
  std::string text;
  utf8::replace_invalid(bytes.begin(), bytes.end(), std::back_inserter(text));
  return text;
}

}  // namespace ktune::detail
