#include "plugins/host/binary.hpp"

#include <xxhash.h>

#include <cstring>

#include "plugins/common/failure.hpp"

namespace ktune::plugin::host {
namespace {

struct Footer {
  char target[24];
  std::uint64_t kernel_count;
};

[[noreturn]] void reject() {
  throw Failure(KTUNE_ERROR_INVALID, "the binary is damaged, or is not one of the host back end's");
}

template <class T>
void push(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

template <class T>
T pop(std::string_view& bytes) {
  if (bytes.size() < sizeof(T)) reject();
  T value;
  std::memcpy(&value, &bytes[bytes.size() - sizeof value], sizeof value);
  bytes.remove_suffix(sizeof value);
  return value;
}

std::uint64_t checksum(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

}  // namespace

ktune_resources KernelFacts::resources() const {
  auto resources = sized<ktune_resources>();
  resources.registers = -1;
  resources.shared_bytes = shared_bytes;
  resources.local_bytes = -1;
  resources.max_threads = max_threads;
  return resources;
}

std::string Binary::pack() const {
  std::string bytes(shared_object);
  for (std::size_t i = kernels.size(); i-- > 0;) push(bytes, kernels[i]);
  Footer footer{.kernel_count = kernels.size()};
  target.copy(footer.target, sizeof footer.target - 1);
  push(bytes, footer);
  push(bytes, checksum(bytes));
  return bytes;
}

Binary Binary::unpack(std::string_view bytes) {
  const auto expected = pop<std::uint64_t>(bytes);
  if (checksum(bytes) != expected) reject();
  const auto footer = pop<Footer>(bytes);
  Binary binary;
  binary.target.assign(footer.target, strnlen(footer.target, sizeof footer.target));
  while (binary.kernels.size() < footer.kernel_count) {
    binary.kernels.push_back(pop<KernelFacts>(bytes));
  }
  binary.shared_object = bytes;
  return binary;
}

std::string entry_symbol(std::size_t index) { return "__ktune_entry_" + std::to_string(index); }

}  // namespace ktune::plugin::host
