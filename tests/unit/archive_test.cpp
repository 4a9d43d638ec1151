#include "base/archive.hpp"

#include <gmock/gmock.h>

#include <ktune/detail/units.hpp>

namespace ktune::detail {

struct Earlier {
  std::string name;
};
KTUNE_FIELDS(Earlier, v.name)

struct Later {
  std::string name;
  std::int32_t added = 7;
};
KTUNE_FIELDS(Later, v.name, v.added)

struct Bulky {
  std::array<char, std::size_t{1} << 20> unused;
};
KTUNE_FIELDS(Bulky, v.unused)

struct Shelf {
  std::vector<Bulky> items;
};
KTUNE_FIELDS(Shelf, v.items)

namespace {

TEST(Archive, TheBytesAreFixed) {
  using namespace std::string_literals;
  EXPECT_EQ(encode(Later{"ab", 258}), "\x0A\0\0\0\x02\0\0\0"s + "ab" + "\x02\x01\0\0"s);
}

TEST(Archive, AStructureCanGrow) {
  const auto later = decode<std::vector<Later>>(encode(std::vector<Earlier>{{"a"}, {"b"}}));
  EXPECT_EQ(later.at(1).name, "b");
  EXPECT_EQ(later.at(1).added, 7);
  EXPECT_EQ(decode<std::vector<Earlier>>(encode(std::vector<Later>{{"a", 1}, {"b", 2}})).at(1).name,
            "b");
}

TEST(Archive, ValuesKeepTheirTypesAndACutIsNoticed) {
  const Values values{{"a", 1}, {"b", true}, {"c", 1.0}, {"d", "1"}};
  const std::string bytes = encode(values);
  EXPECT_EQ(decode<Values>(bytes), values);
  for (std::size_t size = 1; size < bytes.size(); ++size) {
    EXPECT_THROW(decode<Values>(bytes.substr(0, size)), Error) << size;
  }
}

TEST(Archive, ACountIsCheckedBeforeAnythingIsMade) {
  const auto says = [](const char* text) {
    return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
  };
  EXPECT_THAT([] { decode<std::vector<Later>>(encode(UINT32_MAX, 0)); }, says("malformed"));
  EXPECT_THAT([] { decode<Values>(encode(UINT32_MAX, 0)); }, says("malformed"));

  // A shelf of items that leave out all their fields.
  const auto shelf = [](std::size_t items) { return encode(encode(std::vector<int>(items))); };
  EXPECT_EQ(decode<Shelf>(shelf(2)).items.size(), 2);
  EXPECT_THAT([&] { decode<Shelf>(shelf(257)); }, says("more than 256 MiB"));
  EXPECT_THAT([&] { decode<std::vector<Shelf>>(encode(2) + shelf(2) + shelf(255)); },
              says("more than 256 MiB"));
}

TEST(Units, AreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_bytes("1.5 KiB"), 1536);
  EXPECT_EQ(parse_bytes("2g"), std::uint64_t{2} << 30);
  EXPECT_EQ(parse_duration("250ms"), Seconds(0.25));
  EXPECT_EQ(parse_duration("2m"), Seconds(120));
  for (const char* bad : {"", "-1", "1,5", "nan", "1e30", "5 parsecs"}) {
    EXPECT_THROW(parse_bytes(bad), InputError) << bad;
  }
}

TEST(Units, AMacroReachesTheCompilerAsItWasTyped) {
  for (const std::string typed : {"12", "012", "0x10", "1.50", "1.5", "1e3", "1.0f", "", "a=b"}) {
    EXPECT_EQ(parse_define("N=" + typed).second.text(), typed);
  }
  EXPECT_EQ(parse_define("N=12").second, Value(12));
  EXPECT_EQ(parse_define("N").second, Value(1));
  EXPECT_THROW(parse_define("1N=2"), InputError);
}

}  // namespace
}  // namespace ktune::detail
