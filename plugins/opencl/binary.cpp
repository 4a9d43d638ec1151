#include "plugins/opencl/binary.hpp"

#include <cstring>
#include <string_view>

#include "plugins/common/failure.hpp"

namespace ktune::plugin::opencl {
namespace {

constexpr std::string_view magic = "ktune opencl 2\n";

void put_number(std::string& out, std::size_t number) {
  const auto narrow = static_cast<std::uint32_t>(number);
  out.append(reinterpret_cast<const char*>(&narrow), sizeof narrow);
}

void put_text(std::string& out, const std::string& text) {
  put_number(out, text.size());
  out += text;
}

[[noreturn]] void refuse() {
  throw Failure(KTUNE_ERROR_INVALID, "these bytes are not a binary of ktune's OpenCL back end");
}

std::string_view take(std::string_view& in, std::size_t size) {
  if (size > in.size()) refuse();
  const std::string_view taken = in.substr(0, size);
  in.remove_prefix(size);
  return taken;
}

std::uint32_t take_number(std::string_view& in) {
  std::uint32_t number = 0;
  std::memcpy(&number, take(in, sizeof number).data(), sizeof number);
  return number;
}

std::string take_text(std::string_view& in) { return std::string(take(in, take_number(in))); }

}  // namespace

std::string Binary::pack() const {
  std::string out(magic);
  put_text(out, target);
  put_text(out, options);
  for (const auto* by_kernel : {&registers, &max_threads}) {
    put_number(out, by_kernel->size());
    for (const auto& [kernel, count] : *by_kernel) {
      put_text(out, kernel);
      put_number(out, count);
    }
  }
  put_number(out, blocks.size());
  for (const Block& block : blocks) {
    for (const std::uint32_t size : block) put_number(out, size);
  }
  put_text(out, sources.main);
  put_number(out, sources.headers.size());
  for (const auto& [name, text] : sources.headers) {
    put_text(out, name);
    put_text(out, text);
  }
  put_number(out, sources.include_folders.size());
  for (const std::string& folder : sources.include_folders) put_text(out, folder);
  put_text(out, code);
  return out;
}

Binary Binary::unpack(const void* bytes, std::size_t size) {
  std::string_view in(static_cast<const char*>(bytes), size);
  if (take(in, magic.size()) != magic) refuse();
  Binary binary;
  binary.target = take_text(in);
  binary.options = take_text(in);
  for (auto* by_kernel : {&binary.registers, &binary.max_threads}) {
    for (std::uint32_t left = take_number(in); left > 0; --left) {
      const std::string kernel = take_text(in);
      (*by_kernel)[kernel] = take_number(in);
    }
  }
  for (std::uint32_t left = take_number(in); left > 0; --left) {
    binary.blocks.insert(Block{take_number(in), take_number(in), take_number(in)});
  }
  binary.sources.main = take_text(in);
  for (std::uint32_t left = take_number(in); left > 0; --left) {
    const std::string name = take_text(in);
    binary.sources.headers[name] = take_text(in);
  }
  for (std::uint32_t left = take_number(in); left > 0; --left) {
    binary.sources.include_folders.push_back(take_text(in));
  }
  binary.code = take_text(in);
  if (!in.empty()) refuse();
  return binary;
}

}  // namespace ktune::plugin::opencl
