#include "core/work/manifest/npy.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <ktune/error.hpp>

namespace ktune::detail {
namespace {

std::string header(const std::string& descr, const std::string& shape, bool fortran = false) {
  return "{'descr': " + descr + ", 'fortran_order': " + (fortran ? "True" : "False") +
         ", 'shape': " + shape + ", }   \n";
}

std::string npy(const std::string& dictionary, const std::string& data, char version = 1) {
  std::string length(version == 1 ? 2 : 4, '\0');
  length[0] = static_cast<char>(dictionary.size() % 256);
  length[1] = static_cast<char>(dictionary.size() / 256);
  return std::string("\x93NUMPY") + version + '\0' + length + dictionary + data;
}

class Npy : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path); }

  NpyArray read(const std::string& contents) const {
    std::ofstream(path, std::ios::binary) << contents;
    return read_npy(path);
  }

  std::string data_of(const std::string& contents) const {
    const NpyArray array = read(contents);
    return {reinterpret_cast<const char*>(array.data.data()), array.data.size()};
  }

  void expect_error(const std::string& contents, const std::string& cause) const {
    try {
      read(contents);
      ADD_FAILURE() << "no error for: " << cause;
    } catch (const InputError& error) {
      const std::string message = error.what();
      EXPECT_TRUE(message.starts_with(path.string())) << message;
      EXPECT_NE(message.find(cause), std::string::npos) << message;
    }
  }

  const std::filesystem::path path =
      testing::TempDir() + "ktune-array-" + std::to_string(getpid()) + ".npy";
};

TEST_F(Npy, ReadsEveryNumericType) {
  const std::tuple<const char*, Scalar, std::size_t> cases[] = {
      {"'|b1'", Scalar::boolean, 1}, {"'|i1'", Scalar::int8, 1},     {"'|u1'", Scalar::uint8, 1},
      {"'<i2'", Scalar::int16, 2},   {"'<u2'", Scalar::uint16, 2},   {"'<i4'", Scalar::int32, 4},
      {"'<u4'", Scalar::uint32, 4},  {"'<i8'", Scalar::int64, 8},    {"'<u8'", Scalar::uint64, 8},
      {"'<f2'", Scalar::float16, 2}, {"'<f4'", Scalar::float32, 4},  {"'<f8'", Scalar::float64, 8},
      {"'<c8'", Scalar::float32, 8}, {"'<c16'", Scalar::float64, 16}};
  for (const auto& [descr, scalar, size] : cases) {
    const NpyArray array = read(npy(header(descr, "(3,)"), std::string(3 * size, '\1')));
    EXPECT_EQ(array.scalar, scalar) << descr;
    EXPECT_EQ(array.data, std::vector(3 * size, std::byte{1})) << descr;
  }
}

TEST_F(Npy, ReadsEveryVersion) {
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_EQ(data_of(npy(header("'|u1'", "(2,)") + std::string(300, ' '), "ab", version)), "ab");
  }
}

TEST_F(Npy, ReadsScalarsEmptyArraysAndOtherWritersHeaders) {
  EXPECT_EQ(data_of(npy(header("'|u1'", "()"), "a")), "a");
  EXPECT_EQ(data_of(npy(header("'<f4'", "(4, 0)", true), "")), "");
  EXPECT_EQ(data_of(npy(R"({"shape":(1L,2L),"fortran_order":False,"descr":"u1"})", "ab")), "ab");
}

TEST_F(Npy, SwapsEachPartOfAComplexNumber) {
  EXPECT_EQ(data_of(npy(header("'>i2'", "(2,)"), "abcd")), "badc");
  EXPECT_EQ(data_of(npy(header("'>c8'", "(1,)"), "abcdefgh")), "dcbahgfe");
}

TEST_F(Npy, ReordersFortranArrays) {
  EXPECT_EQ(data_of(npy(header("'<u2'", "(2, 3)", true), "aAdDbBeEcCfF")), "aAbBcCdDeEfF");
  EXPECT_EQ(data_of(npy(header("'|u1'", "(2, 3, 2)", true), "agciekbhdjfl")), "abcdefghijkl");
}

TEST_F(Npy, RefusesEveryTruncation) {
  const std::string whole = npy(header("'<f4'", "(2,)"), "12345678");
  for (std::size_t size = 0; size < whole.size(); ++size) {
    expect_error(whole.substr(0, size), size < 6 ? "not a .npy file" : "truncated");
  }
}

TEST_F(Npy, RefusesHugeSizesBeforeAllocating) {
  expect_error(npy(header("'<f8'", "(1000000000000000,)"), "abc"), "truncated");
  expect_error(npy(header("'<f8'", "(4294967296, 4294967296)"), ""), "larger than any file");
  expect_error(std::string("\x93NUMPY\2\0\xff\xff\xff\xff", 12), "truncated");
}

TEST_F(Npy, SaysWhatItCannotRead) {
  expect_error(npy(header("'|O'", "(1,)"), "pickle"), "Python objects");
  expect_error(npy(header("[('a', '<f4')]", "(1,)"), "abcd"), "structured");
  expect_error(npy(header("'<U1'", "(1,)"), "abcd"), "\"U1\"");
  expect_error(npy(header("'<f16'", "(0,)"), ""), "long double");
  expect_error(npy(header("'<f4'", "(-1,)"), ""), "malformed");
  expect_error(npy("{'descr': '<f4'}", ""), "malformed");
  expect_error(npy(header("'<f4'", "(0,)"), "", 4), "version is 4.0");
  expect_error("PK\3\4 and so on", ".npz");
  EXPECT_THROW(read_npy(path / "absent.npy"), InputError);
  EXPECT_THROW(read_npy(path.parent_path()), InputError);
}

}  // namespace
}  // namespace ktune::detail
