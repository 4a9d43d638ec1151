#include "base/json_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/typed.hpp"

namespace ktune::detail {
namespace {

/// Builds the tree from the parser's events. The library's own builder has no limits and lets a
/// repeated key pass, and the one that takes a callback needs quadratic time for a long list.
class JsonBuilder : public nlohmann::json::json_sax_t {
 public:
  JsonBuilder(std::string_view text, const std::string& file, RepeatedKeys repeated,
              nlohmann::json& root, const JsonObserver& observer)
      : text_(text), file_(file), repeated_(repeated), observer_(observer), next_(&root) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string&) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(nlohmann::json::binary_t&) override { return add(nullptr); }
  bool start_object(std::size_t) override { return open(nlohmann::json::value_t::object); }
  bool start_array(std::size_t) override { return open(nlohmann::json::value_t::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    constexpr std::size_t most_keys = 4096;
    nlohmann::json& object = *open_.back();
    if (repeated_ == RepeatedKeys::refused && !is_note_key(name)) {
      if (object.size() >= most_keys) fail(fmt::format("an object has over {} keys", most_keys));
      if (object.contains(name)) fail(fmt::format("an object has the key \"{:.100}\" twice", name));
    }
    next_ = &object[name];
    path_.back() = name;
    return true;
  }

  bool parse_error(std::size_t read, const std::string&,
                   const nlohmann::json::exception& error) override {
    // The library's words start with its code for the error, and the position.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    if (cause.starts_with("parse error at")) cause.remove_prefix(cause.find(": ") + 2);
    cause = cause.substr(0, 200);
    const std::size_t at = std::min(read, text_.size()) - 1;
    const auto line = static_cast<std::size_t>(std::ranges::count(text_.substr(0, at), '\n')) + 1;
    const std::string message =
        fmt::format("{}:{}: {}{}", file_, line, cause, syntax_hint(text_, line, cause));
    // At most the start of a word is left of a text that was cut off.
    if (!open_.empty() && std::ranges::all_of(trim(text_.substr(at)), is_word_character))
      throw UnfinishedJson(message);
    throw InputError(message);
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError(fmt::format("{}: {}", file_, cause));
  }
  bool add(nlohmann::json value) {
    if (!open_.empty() && open_.back()->is_array()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }
  bool open(nlohmann::json::value_t kind) {
    constexpr std::size_t deepest = 64;
    if (open_.size() == deepest)
      fail(fmt::format("its brackets are nested too deeply, beyond {} levels", deepest));
    add(kind);
    open_.push_back(next_);
    path_.emplace_back();
    return true;
  }
  bool close() {
    open_.pop_back();
    path_.pop_back();
    if (observer_) observer_(path_);
    return true;
  }

  std::string_view text_;
  const std::string& file_;
  RepeatedKeys repeated_;
  const JsonObserver& observer_;
  nlohmann::json* next_;               ///< Where a value goes, unless it is in a list.
  std::vector<nlohmann::json*> open_;  ///< The objects and lists that are not closed yet.
  std::vector<std::string> path_;      ///< The latest key of each.
};

}  // namespace

void read_json(std::string_view text, const std::string& file, RepeatedKeys repeated,
               nlohmann::json& root, const JsonObserver& observer) {
  if (trim(text).empty()) throw InputError(file + ": it is empty");
  // A tree takes many times the memory of its text. Each value follows one of these characters.
  constexpr std::ptrdiff_t most_values = 16'000'000;
  if (std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '{'; }) >
      most_values) {
    throw InputError(fmt::format("{}: it has over {} values", file, most_values));
  }
  JsonBuilder builder(text, file, repeated, root, observer);
  nlohmann::json::sax_parse(text, &builder, nlohmann::json::input_format_t::json, true, true);
}

nlohmann::json parse_json(std::string_view text, const std::string& file) {
  nlohmann::json root;
  read_json(text, file, RepeatedKeys::refused, root);
  return root;
}

}  // namespace ktune::detail
