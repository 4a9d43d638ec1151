#include "core/work/manifest/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <fstream>
#include <ktune/detail/units.hpp>
#include <ktune/error.hpp>
#include <span>
#include <string>
#include <string_view>

#include "base/files.hpp"
#include "base/memory_limit.hpp"

namespace ktune::detail {
namespace {

struct Dtype {
  std::string_view code;
  Scalar scalar;
  std::size_t lane_bytes;
  std::size_t lanes = 1;
};

// clang-format off
constexpr Dtype dtypes[] = {
    {"b1", Scalar::boolean, 1},
    {"i1", Scalar::int8, 1}, {"i2", Scalar::int16, 2},
    {"i4", Scalar::int32, 4}, {"i8", Scalar::int64, 8},
    {"u1", Scalar::uint8, 1}, {"u2", Scalar::uint16, 2},
    {"u4", Scalar::uint32, 4}, {"u8", Scalar::uint64, 8},
    {"f2", Scalar::float16, 2}, {"f4", Scalar::float32, 4}, {"f8", Scalar::float64, 8},
    {"c8", Scalar::float32, 4, 2}, {"c16", Scalar::float64, 8, 2},
};
// clang-format on

struct Header {
  const Dtype* dtype = nullptr;
  bool swapped = false;
  bool fortran_order = false;
  std::vector<std::size_t> shape;
};

/// Reads the header, a Python dictionary with the keys descr, fortran_order and shape.
class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  Header parse() {
    Header header;
    bool has_order = false;
    bool has_shape = false;
    expect("{");
    each_until("}", [&] {
      const auto key = string();
      expect(":");
      if (key == "descr") {
        read_dtype(header);
      } else if (key == "fortran_order") {
        has_order = true;
        header.fortran_order = accept("True");
        if (!header.fortran_order) expect("False");
      } else if (key == "shape") {
        has_shape = true;
        header.shape.clear();
        expect("(");
        each_until(")", [&] { read_extent(header.shape); });
      } else {
        malformed("descr, fortran_order or shape");
      }
    });
    if (header.dtype == nullptr || !has_order || !has_shape) {
      malformed("each of descr, fortran_order and shape");
    }
    return header;
  }

 private:
  [[noreturn]] static void malformed(std::string_view wanted) {
    throw InputError(fmt::format("its header is malformed: expected {}", wanted));
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(fmt::format("\"{}\"", token));
  }

  template <class Read>
  void each_until(std::string_view closer, Read read) {
    while (!accept(closer)) {
      read();
      if (!accept(",")) return expect(closer);
    }
  }

  std::string_view string() {
    const char quote = accept("\"") ? '"' : '\'';
    if (quote == '\'') expect("'");
    const auto end = rest_.find(quote);
    if (end == std::string_view::npos) malformed("a closing quote");
    const auto contents = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return contents;
  }

  void read_extent(std::vector<std::size_t>& shape) {
    constexpr std::size_t max_dimensions = 64;  // NumPy's own limit.
    if (shape.size() == max_dimensions) malformed("at most 64 dimensions");
    const auto [end, error] =
        std::from_chars(rest_.data(), rest_.data() + rest_.size(), shape.emplace_back());
    if (error != std::errc()) malformed("a length in the shape");
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 wrote long integers so.
  }

  void read_dtype(Header& header) {
    if (accept("[")) throw InputError("it holds a structured array; save each field on its own");
    std::string_view code = string();
    header.swapped = code.starts_with(std::endian::native == std::endian::little ? '>' : '<');
    if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
    if (code.starts_with('O')) throw InputError("it holds Python objects, not numbers");
    if (code == "f12" || code == "f16" || code == "c24" || code == "c32") {
      throw InputError("it holds long doubles, whose format depends on the machine; save float64");
    }
    header.dtype = std::ranges::find(dtypes, code, &Dtype::code);
    if (header.dtype == std::end(dtypes)) {
      throw InputError(fmt::format("its dtype \"{:.16}\" is not a number or a boolean", code));
    }
  }

  std::string_view rest_;
};

/// Checks each length against the file's size before it allocates.
class NpyReader {
 public:
  explicit NpyReader(const std::filesystem::path& path) {
    std::error_code error;
    left_ = std::filesystem::file_size(path, error);
    if (error) throw InputError(fmt::format("cannot read it: {}", error.message()));
    stream_.open(path, std::ios::binary);
    if (!stream_) {
      throw InputError(fmt::format("cannot read it: {}", system_reason()));
    }
  }

  std::size_t left() const { return left_; }

  template <class Bytes = std::string>
  Bytes read(std::size_t size, std::string_view part) {
    if (size > left_) {
      throw InputError(
          fmt::format("it is truncated: its {} needs {} bytes but {} are left", part, size, left_));
    }
    if (size > largest_data_file()) {
      throw InputError(fmt::format("its {} has {}, and the limit is half the memory, {}", part,
                                   format_bytes(size), format_bytes(largest_data_file())));
    }
    Bytes bytes(size, {});
    if (!stream_.read(reinterpret_cast<char*>(bytes.data()), static_cast<std::streamsize>(size))) {
      throw InputError(fmt::format("cannot read its {}", part));
    }
    left_ -= size;
    return bytes;
  }

 private:
  std::ifstream stream_;
  std::size_t left_ = 0;
};

Header read_header(NpyReader& reader) {
  constexpr std::string_view magic = "\x93NUMPY";
  const std::string start = reader.read(std::min(magic.size(), reader.left()), "header");
  if (start.starts_with("PK")) throw InputError("it is a .npz archive; save one array as .npy");
  if (start != magic) throw InputError("it is not a .npy file");
  const auto version = reader.read<std::vector<std::uint8_t>>(2, "header");
  if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
    throw InputError(
        fmt::format("its format version is {}.{}, not 1.0, 2.0 or 3.0", version[0], version[1]));
  }
  const auto digits = reader.read<std::vector<std::uint8_t>>(version[0] == 1 ? 2 : 4, "header");
  std::size_t length = 0;
  for (std::size_t i = 0; i < digits.size(); ++i) length |= std::size_t{digits[i]} << (8 * i);
  constexpr std::size_t longest_header = std::size_t{1} << 20;
  if (length > longest_header && length <= reader.left())
    throw InputError("its header is longer than " + format_bytes(longest_header));
  return HeaderParser(reader.read(length, "header")).parse();
}

std::size_t data_bytes(std::span<const std::size_t> shape, std::size_t item_bytes) {
  if (std::ranges::count(shape, 0) != 0) return 0;
  std::size_t bytes = item_bytes;
  for (const std::size_t extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) {
      throw InputError("its shape is larger than any file");
    }
  }
  return bytes;
}

std::vector<std::byte> to_c_order(std::span<const std::byte> data,
                                  std::span<const std::size_t> shape, std::size_t item_bytes) {
  std::vector<std::size_t> strides{item_bytes};
  for (const std::size_t extent : shape) strides.push_back(strides.back() * extent);
  std::vector<std::size_t> index(shape.size());
  std::vector<std::byte> result(data.size());
  std::size_t from = 0;
  for (std::size_t to = 0; to < data.size(); to += item_bytes) {
    std::memcpy(&result[to], &data[from], item_bytes);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= strides[axis + 1];
      index[axis] = 0;
    }
  }
  return result;
}

NpyArray read_array(NpyReader reader) {
  const Header header = read_header(reader);
  const std::size_t lane_bytes = header.dtype->lane_bytes;
  const std::size_t item_bytes = lane_bytes * header.dtype->lanes;
  auto data = reader.read<std::vector<std::byte>>(data_bytes(header.shape, item_bytes), "data");
  if (header.swapped) {
    for (std::size_t at = 0; at < data.size(); at += lane_bytes) {
      std::ranges::reverse(std::span(data).subspan(at, lane_bytes));
    }
  }
  if (header.fortran_order) data = to_c_order(data, header.shape, item_bytes);
  return {header.dtype->scalar, std::move(data)};
}

}  // namespace

NpyArray read_npy(const std::filesystem::path& path) {
  try {
    return read_array(NpyReader(path));
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", path.string(), error.what()));
  }
}

}  // namespace ktune::detail
