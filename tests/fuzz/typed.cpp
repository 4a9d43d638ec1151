// What people type: expressions, device selections and includes.

#include <ktune/error.hpp>
#include <optional>

#include "base/text.hpp"
#include "core/runtime/device/selector.hpp"
#include "core/work/expression/expression.hpp"
#include "core/work/source/unit.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace ktune::fuzz {
namespace {

using namespace detail;

class AnnouncedScope : public Scope {
 public:
  explicit AnnouncedScope(const Expression& parsed) : parsed_(parsed) {}
  const Value* find(std::string_view name) const override {
    static const Values values{{"n", 96}, {"big", INT64_MAX}, {"x", -2.5}, {"s", "float"}};
    require(contains(parsed_.names(), name), "an expression lists the names that it reads");
    const auto found = values.find(name);
    return found == values.end() ? nullptr : &found->second;
  }

 private:
  const Expression& parsed_;
};

/// As bytes, so that a NaN equals itself.
std::optional<std::string> values_of(const std::string& text, std::string& error) {
  try {
    const Expression parsed(text, "here");
    return encode(parsed.list(AnnouncedScope(parsed)));
  } catch (const InputError& refusal) {
    error = refusal.what();
    require(error.starts_with("here: "), "an error starts with its place");
    return std::nullopt;
  }
}

bool check_expression(const std::string& input) {
  std::string error;
  const auto values = values_of(input, error);
  if (!values) return false;
  const bool is_same = values_of("[v for v in [(" + input + ")]][0]", error) == values;
  require(is_same || error.find(" than ") != std::string::npos,
          "a value passes through a comprehension, unless that reaches a limit");
  return true;
}

Inputs expression_seeds() {
  return {R"(32 <= n * 4 <= 1024 and not x or s in ['float', "a\n"])",
          "[2**i for i in range(5)] + list(range(32, 257, 32))",
          "[a * b for a, b in [(1, 2), (0x_f, 0b11)] for c in s if b != a]",
          "max(n // -7, n % 5, big >> 3, ~n << 2 | 1 ^ 3 & 9) if n not in range(0, big, 7) else -1",
          "round(x / 3, 2), round(big, -3 - n), pow(n, 5, 7), abs(x) ** 1e-3, 1_000.5 // .3",
          "sum(i * i for i in sorted((3, 1, True))) + len(s * 2) + int(' 12') + float('1e3')",
          "any(c < 'g' for c in s), all([]), bool(), min([[1], [1, 2]])[-1]",
          "math.ceil(x) + floor(sqrt(n)) - log2(big)"};
}

/// For each fallback, all that it asks for and whether it takes each of two devices.
std::optional<std::vector<std::string>> choices_of(const std::string& text) {
  DeviceInfo devices[2];
  devices[0].name = "GeForce RTX 4090";
  devices[0].vendor = "NVIDIA";
  devices[0].type = "gpu";
  devices[0].memory_bytes = std::uint64_t{24} << 30;
  devices[1].type = "cpu";
  devices[1].extensions = {"cl_khr_fp64"};
  try {
    std::vector<std::string> choices;
    for (const DeviceChoice& each : parse_selection(text)) {
      choices.push_back(encode(each.backend, each.rule, each.position, each.accepts(devices[0]),
                               each.accepts(devices[1])));
    }
    return choices;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool check_selector(const std::string& input) {
  const auto choices = choices_of(input);
  std::string capitals = input;
  for (char& c : capitals) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  require(choices_of(" " + capitals + " ") == choices, "case and outer blanks do not matter");
  if (!choices) return false;
  std::vector<std::string> twice = *choices;
  twice.insert(twice.end(), choices->begin(), choices->end());
  require(choices_of(input + "," + input) == twice, "fallbacks are read apart");
  return true;
}

Inputs selector_seeds() {
  return {"cuda:0, opencl:gpu:local-rank, host", "vendor=amd:1",   "rtx 4090 & memory >= 1.5GiB",
          "type==cpu+cl_khr_fp64 fp16 best",     "pci=0000:3b:00", "id=hip:round_robin,name:a,7",
          "precision=double ext=cl_x images"};
}

/// Headers that include each other, themselves, and a folder.
Sources scan_beside_headers(const std::string& text) {
  static const fs::path folder = [] {
    const fs::path top = fs::path(scratch_folder()) / "include";
    fs::create_directories(top / "sub");
    write_file(top / "a.h", "#include \"sub/b.h\"\n#include \"a.h\"\n");
    write_file(top / "sub/b.h", "#pragma once\n#include <a.h>\n#include <sub>\n");
    return top;
  }();
  return scan({{"k.cu", text}}, {folder});
}

bool check_scanner(const std::string& input) {
  std::string text;
  try {
    text = normalize_text(input, "k.cu");
  } catch (const InputError&) {
    return false;
  }
  Mentions mentions;
  std::size_t last = 0;
  for (const Directive& each : lex(text, mentions)) {
    require(last <= each.begin && each.begin < each.end && each.end <= text.size(),
            "directives lie in the text, in order");
    last = each.end;
    if (each.kind == Directive::Kind::redefinition) continue;
    require(replace_all(text.substr(each.begin + 1, each.end - each.begin - 2), "\\\n", "") ==
                each.name,
            "an include's name is where it is said to be");
    // No input leads to a file outside the test's own folder.
    if (each.name.starts_with('/') || each.name.find("..") != std::string::npos) return false;
  }
  const Sources sources = scan_beside_headers(input);
  require(sources.files.size() <= 3, "each header is read once");
  require(scan_beside_headers("\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n")).digest ==
              sources.digest,
          "a byte-order mark and CRLF do not matter");
  const Unit unit = render(decode<Sources>(encode(sources)), Language::cuda);
  require(unit.source == render(sources, Language::cuda).source,
          "stored sources give the same unit");
  require(std::ranges::count(unit.source, '\n') == std::ranges::count(text, '\n') + 2,
          "rewriting the includes keeps the lines");
  return true;
}

Inputs scanner_seeds() {
  return {
      "#include \"a.h\"\n  # /* */ include \\\n <sub/b.h> // \\\n#include <a.h>\n#import NAME\n",
      "#if __has_include(<a.h>) || __has_include (M)\n#define TILE 1'000\n#undef TILE\n#endif",
      "auto s = u8R\"x(\n#include \"a.h\"\n)x\"; char c = '\\'';\r\nkernel block_size_ \"\\\"\"",
      std::string("\xFF\xFE#\0d\0e\0f\0i\0n\0e\0 \0\xE9\0", 20)};
}

}  // namespace

const Subject expression{"expression", check_expression, expression_seeds, 10000};
const Subject selector{"selector", check_selector, selector_seeds, 3000};
const Subject scanner{"scanner", check_scanner, scanner_seeds, 2000};

}  // namespace ktune::fuzz
