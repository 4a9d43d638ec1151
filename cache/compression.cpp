#include "cache/compression.hpp"

#include <zstd.h>

#include <ktune/error.hpp>
#include <memory>

#include "base/archive.hpp"

namespace ktune::detail {
namespace {

constexpr std::uint64_t largest_blob = std::uint64_t{1} << 30;

}  // namespace

std::string compress(std::string_view bytes) {
  // A small entry takes a page of the file either way, and this level unpacks twice as fast.
  const int level = bytes.size() <= 16384 ? -10 : 9;
  std::string packed(ZSTD_compressBound(bytes.size()), '\0');
  const std::size_t size =
      ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), level);
  if (ZSTD_isError(size) != 0)
    throw CacheError(std::string("cannot compress an entry: ") + ZSTD_getErrorName(size));
  packed.resize(size);
  return packed;
}

std::string skipped_frame(std::string_view bytes) {
  return encode(std::uint32_t{ZSTD_MAGIC_SKIPPABLE_START}, std::string(bytes));
}

std::string decompress(std::string_view bytes) {
  // Making a context costs more than unpacking a small binary.
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const std::uint64_t size = ZSTD_getFrameContentSize(bytes.data(), bytes.size());
  if (size > largest_blob) throw CacheError("a stored blob is malformed, or larger than 1 GiB");
  std::string plain(size, '\0');
  if (ZSTD_decompressDCtx(context.get(), plain.data(), size, bytes.data(), bytes.size()) != size) {
    throw CacheError("a stored blob is malformed");
  }
  return plain;
}

std::vector<std::string_view> frames_of(std::string_view bytes) {
  constexpr std::size_t skipped_header = 8;
  std::vector<std::string_view> frames;
  do {
    const std::size_t size = ZSTD_findFrameCompressedSize(bytes.data(), bytes.size());
    if (ZSTD_isError(size) != 0) throw CacheError("a stored blob is malformed");
    frames.push_back(bytes.substr(0, size).substr(frames.empty() ? 0 : skipped_header));
    bytes.remove_prefix(size);
  } while (!bytes.empty());
  return frames;
}

}  // namespace ktune::detail
