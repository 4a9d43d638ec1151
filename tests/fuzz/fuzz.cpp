#include "tests/fuzz/fuzz.hpp"

#include <cstdlib>
#include <stdexcept>

#include "base/files.hpp"
#include "base/text.hpp"

namespace ktune::fuzz {
namespace {

namespace fs = std::filesystem;

struct Stretch {
  std::size_t begin, length;
};

/// One to eight words or signs, or a line.
Stretch pick_stretch(std::string_view text, std::mt19937& random) {
  const auto is_in_word = [&](std::size_t at) {
    return at > 0 && at < text.size() && detail::is_word_character(text[at - 1]) &&
           detail::is_word_character(text[at]);
  };
  std::size_t begin = random() % (text.size() + 1);
  if (random() % 4 == 0) {
    begin = text.rfind('\n', begin) + 1;
    return {begin, std::min(text.find('\n', begin), text.size() - 1) + 1 - begin};
  }
  while (is_in_word(begin)) --begin;
  std::size_t end = begin;
  for (auto left = random() % 2 == 0 ? 1 : 1 + random() % 8; left > 0 && end < text.size(); --left)
    for (++end; is_in_word(end);) ++end;
  return {begin, end - begin};
}

struct Scratch {
  Scratch() { require(mkdtemp(path.data()) != nullptr, "there is a temporary folder"); }
  ~Scratch() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  std::string path = fs::temp_directory_path() / "ktune-fuzz-XXXXXX";
};

}  // namespace

void require(bool holds, const char* property) {
  if (!holds) throw std::logic_error(std::string("it is not true that ") + property);
}

std::string mutate(std::string input, const Inputs& seeds, std::mt19937& random) {
  constexpr char edges[] = {0, 1, 2, 4, '\x7F', '\x80', '\xFF', '\n', '\\', '"'};
  for (auto edits = 1 + random() % 3; edits > 0; --edits) {
    const std::string& other = seeds[random() % seeds.size()];
    const Stretch from = pick_stretch(other, random);
    const Stretch to = pick_stretch(input, random);
    const std::string piece = other.substr(from.begin, from.length);
    const auto kind = random() % 8;
    if (kind < 2) {
      input.erase(to.begin, to.length);
    } else if (kind < 4) {
      input.insert(to.begin, piece);
    } else if (kind < 6 || to.begin == input.size()) {
      input.replace(to.begin, to.length, piece);
    } else {
      input[to.begin] = kind == 6 ? edges[random() % sizeof edges] : static_cast<char>(random());
    }
  }
  return input;
}

std::string tree_file(std::string_view path) {
  return detail::read_file(fs::path(KTUNE_TREE) / path).bytes;
}

const std::string& scratch_folder() {
  static const Scratch scratch;
  return scratch.path;
}

}  // namespace ktune::fuzz
