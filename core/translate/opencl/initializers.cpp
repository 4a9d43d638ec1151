// The translator's rule for initializers.

#include <algorithm>

#include "base/text.hpp"
#include "core/translate/opencl/translator.hpp"

namespace ktune::detail::translate {
namespace {

/// What the item at `index` between the braces of `target` gives. Null if that is not known.
const Form* part_of(const Form* target, std::size_t index) {
  if (target == nullptr) return nullptr;
  if (target->kind == Form::Kind::array) return target->target.get();
  static const Form lane;
  if (target->kind != Form::Kind::record) return target->is_vector() ? &lane : target;
  const std::vector<Member>& fields = *target->members;
  return index < fields.size() && fields[index].is_positional ? &fields[index].form : nullptr;
}

/// C++ does not narrow a value between braces, unless it is a literal that stays the same.
std::string as_item(const Term& term, const Form* part) {
  if (term.form.kind != Form::Kind::scalar)
    return part != nullptr ? term.converted(*part) : term.text;
  const bool is_real = part != nullptr && part->number == Form::Number::real;
  const bool fits = !term.literal.empty() &&
                    (floating_length(term.literal) == 0 ? term.literal.size() <= 2 : is_real);
  return fits ? term.text : "__cl::any_number(" + term.text + ')';
}

}  // namespace

// `target` is null where left-out braces make it unknown which part of `whole` is meant.
std::string Translator::initializer(const Form* target, const Form& whole) {
  const Token& first = in_.peek();
  if (!in_.accept("{")) return assignment().converted(whole);
  // This zeroes anything, and gives an array with no length one element.
  const bool is_array = target != nullptr && target->kind == Form::Kind::array;
  if (in_.peek() == "0" && in_.peek(1) == "}") {
    in_.take();
    in_.take();
    return is_array ? "{{}}" : "{}";
  }
  const bool is_vector = target != nullptr && target->is_vector();
  std::vector<std::string> items;
  for (std::size_t index = 0; !in_.accept("}"); ++index) {
    if (in_.peek() == "[") refuse(in_.peek(), "an array designator");
    // C++17 has no designators, so the item moves to its field's position.
    if (in_.accept(".")) index = designated_field(target);
    items.resize(std::max(items.size(), index + 1), "{}");
    const Form* part = part_of(target, index);
    if (in_.peek() == "{") {
      items[index] = initializer(part, whole);
    } else {
      const Term term = assignment();
      const bool is_text =
          term.form.kind == Form::Kind::array && term.form.target->spelling == "char";
      const bool is_whole =
          part != nullptr &&
          (part->kind == Form::Kind::scalar || part->kind == Form::Kind::pointer ||
           (part->kind == term.form.kind && part->members == term.form.members &&
            (part->kind != Form::Kind::array || is_text)));
      if (!is_whole && !is_vector) {
        if (index + 1 != items.size())
          refuse(first, "an initializer that designates and leaves out braces");
        target = part = nullptr;
        if (term.form.kind == Form::Kind::scalar && whole.holds(Form::Kind::vector))
          refuse(first, "an initializer that leaves out a vector's braces");
      }
      items[index] = is_vector ? term.promoted() : as_item(term, part);
    }
    if (in_.peek() != "}") in_.expect(",");
  }
  return '{' + join(items) + '}';
}

std::size_t Translator::designated_field(const Form* record) {
  const Token& name = in_.expect_name();
  if (record != nullptr && record->kind == Form::Kind::record && in_.accept("=")) {
    const auto field = std::ranges::find(*record->members, name.text, &Member::name);
    if (field != record->members->end() && field->is_positional)
      return field - record->members->begin();
  }
  refuse(name, "the designator ." + name.text);
}

}  // namespace ktune::detail::translate
