#include "plugins/opencl/stripping.hpp"

#include <filesystem>
#include <string_view>

namespace ktune::plugin::opencl {
namespace {

/// Overwrites the folder wherever `next` follows it. LLVM's bitcode packs a string's characters
/// into seven or eight bits each, and starts it at any bit.
void blank_folder(std::string& code, const std::string& folder, std::string_view next) {
  const std::string path = folder + std::string(next);
  const auto bit_of = [](std::string_view bytes, std::size_t width, std::size_t at) {
    return ((static_cast<unsigned char>(bytes[at / width]) >> (at % width)) & 1U) != 0;
  };
  for (const std::size_t width : {7, 8}) {
    const std::size_t bits = width * path.size();
    for (std::size_t start = 0; start + bits <= 8 * code.size(); ++start) {
      std::size_t same = 0;
      while (same < bits && bit_of(code, 8, start + same) == bit_of(path, width, same)) ++same;
      for (std::size_t i = 0; same == bits && i < width * folder.size(); ++i) {
        if (bit_of(path, width, i) == bit_of("_", width, i % width)) continue;
        char& byte = code[(start + i) / 8];
        byte = static_cast<char>(byte ^ (1 << ((start + i) % 8)));
      }
    }
  }
}

constexpr std::string_view pocl_source = "/tempfile_";

/// PoCL compiles a copy of the source in its cache folder. The bitcode's table of symbols has that
/// file's path right after the target's triple.
std::string pocl_folder_in(const std::string& code) {
  const std::size_t end = code.rfind(pocl_source);
  if (end == std::string::npos) return {};
  std::size_t text = end;
  while (text > 0 && static_cast<unsigned char>(code[text - 1]) >= ' ') --text;
  const std::size_t triple = code.find("-linux-", text);
  if (triple >= end) return {};
  const std::size_t begin = code.find('/', triple);
  return code.substr(begin, end - begin);
}

}  // namespace

Binary stripped(Binary binary) {
  binary.sources = {};
  for (std::string folder; !(folder = pocl_folder_in(binary.code)).empty();) {
    for (const std::string_view next : {pocl_source, std::string_view("/<stdin>")})
      blank_folder(binary.code, folder, next);
  }
  // Debugging information has the worker's own folder.
  std::error_code absent;
  for (const std::string& folder : {std::filesystem::temp_directory_path(absent).string(),
                                    std::string("/var/tmp"), std::string("/tmp")}) {
    if (!folder.empty() && binary.code.find(folder + "/ktune-") != std::string::npos)
      blank_folder(binary.code, folder + '/', "ktune-");
  }
  return binary;
}

}  // namespace ktune::plugin::opencl
