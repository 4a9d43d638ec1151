#include <cstddef>
#include <cstring>
#include <deque>
#include <ktune/argument.hpp>
#include <string>
#include <vector>

namespace ktune {
namespace {

struct CopiedFields {
  std::vector<Field> list;
  std::deque<std::string> texts;  ///< Names, and the bytes of values.
  std::deque<Fields> inner;
};

}  // namespace

Fields::Fields(std::span<const Field> fields) : count_(fields.size()) {
  const auto copy = std::make_shared<CopiedFields>();
  copy->list.assign(fields.begin(), fields.end());
  for (auto& [name, value] : copy->list) {
    name = copy->texts.emplace_back(name);
    if (value.kind == Parameter::Kind::value && value.data != nullptr) {
      value.data =
          copy->texts.emplace_back(static_cast<const char*>(value.data), value.type.size).data();
    } else if (value.kind == Parameter::Kind::fields) {
      value =
          copy->inner.emplace_back(std::span(static_cast<const Field*>(value.data), value.bytes));
    }
  }
  first_ = {copy, copy->list.data()};
}

}  // namespace ktune
