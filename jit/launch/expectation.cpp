#include "jit/launch/expectation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/work/kernel/precisions.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail {
namespace {

Scalar scalar_for_double(Precision precision) {
  if (precision == Precision::half) return Scalar::float16;
  return precision == Precision::long_double ? Scalar::long_double : Scalar::float32;
}

}  // namespace

Expectation::Expectation(const Definition& definition, const Signature& signature,
                         std::size_t index, bool has_addresses)
    : parameter_(&signature.parameters[index]), index_(index) {
  const std::vector<Layout>& layouts = signature.layouts;
  const bool is_buffer = parameter_->kind == Parameter::Kind::buffer;
  if (parameter_->layout >= layouts.size() ||
      (!is_buffer && parameter_->kind != Parameter::Kind::value)) {
    return;
  }
  const Layout* layout = &layouts[parameter_->layout];
  if (is_buffer) {
    if (layout->kind != Layout::Kind::pointer) return;
    layout = &layouts[layout->element];
    if (has_addresses && layout->alignment > 1) alignment_mask_ = layout->alignment - 1;
    while (layout->kind == Layout::Kind::array) layout = &layouts[layout->element];
    is_padded_triple_ = layout->kind == Layout::Kind::number && layout->count == 3 &&
                        layout->type.size == 4 * size_of(layout->type.scalar);
  }
  if (const std::optional<Precision> precision = precision_of(definition);
      precision && precision != Precision::double_ && !layout->fields.empty()) {
    contents_ = contents_of(layouts, *layout, scalar_for_double(*precision));
    if (contents_.is_known && contents_.converted != 0) precision_ = precision;
  }
  checks_elements_ = is_padded_triple_ || precision_;
}

Expectation::Contents Expectation::contents_of(const std::vector<Layout>& layouts,
                                               const Layout& layout, Scalar converted) {
  if (layout.kind == Layout::Kind::array) {
    const Contents each = contents_of(layouts, layouts[layout.element], converted);
    return {each.doubles * layout.count, each.converted * layout.count, each.bytes * layout.count,
            each.is_known};
  }
  if (layout.fields.empty()) {
    return {layout.type.scalar == Scalar::float64 ? layout.count : 0,
            layout.type.scalar == converted ? layout.count : 0, layout.type.size,
            layout.kind != Layout::Kind::opaque};
  }
  Contents all;
  for (const Layout::Field& field : layout.fields) {
    const Contents part = contents_of(layouts, layouts[field.layout], converted);
    all.doubles += part.doubles;
    all.converted += part.converted;
    all.bytes = layout.kind == Layout::Kind::union_ ? std::max(all.bytes, part.bytes)
                : field.bits != 0                   ? all.bytes + field.bits / 8
                                                    : all.bytes + part.bytes;
    all.is_known = all.is_known && part.is_known;
  }
  return all;
}

std::string Expectation::fault_of_pointer(const Argument& argument) const {
  if (argument.bytes == 0 || (parameter_->uses & (Parameter::reads | Parameter::writes)) == 0)
    return {};
  if (argument.data == nullptr && argument.bytes != Argument::unknown_length) {
    return fmt::format("a null pointer with a length of {} bytes. For no buffer, pass nullptr",
                       argument.bytes);
  }
  if ((reinterpret_cast<std::uintptr_t>(argument.data) & alignment_mask_) == 0) return {};
  return fmt::format("the address {}, and its elements must lie at multiples of {} bytes",
                     argument.data, alignment_mask_ + 1);
}

std::string Expectation::fault_of_elements(const Argument& argument) const {
  const std::uint32_t size = parameter_->type.size;
  if (is_padded_triple_ && argument.type.size != 0 && argument.bytes != Argument::unknown_length &&
      argument.bytes % size != 0 && argument.bytes % (size / 4 * 3) == 0) {
    return fmt::format("{} bytes of packed triples. Each element has {} bytes, with a fourth lane",
                       argument.bytes, size);
  }
  if (!precision_) return {};
  const auto advice = [&] {
    return fmt::format(
        "In the precision {}, the source's double is {}", to_string(*precision_),
        describe(Type{scalar_for_double(*precision_), size_of(scalar_for_double(*precision_))}));
  };
  if (argument.members.doubles > contents_.doubles ||
      (argument.type.scalar == Scalar::float64 && contents_.doubles == 0)) {
    return fmt::format(
        "one with doubles. {}: pass a structure that has that type, or declare the members dbl",
        advice());
  }
  // Only padding lets a structure keep its size when a member shrinks.
  if (argument.members.hides_some && contents_.bytes + sizeof(float) <= size) {
    return fmt::format(
        "a class whose members cannot be checked. {}: pass a plain structure that has that type, "
        "or its bytes in a std::array<std::byte, {}>",
        advice(), size);
  }
  return {};
}

UsualArgument Expectation::usual(Type type) const {
  const Parameter::Kind kind = parameter_->kind;
  return {kind,
          (kind == Parameter::Kind::value || kind == Parameter::Kind::buffer) &&
              !checks_elements_ && alignment_mask_ <= UINT16_MAX,
          static_cast<std::uint16_t>(alignment_mask_), type};
}

void Expectation::check(const Definition& definition, const Argument& argument) const {
  std::string fault;
  if (parameter_->kind == Parameter::Kind::buffer) fault = fault_of_pointer(argument);
  if (fault.empty() && checks_elements_) fault = fault_of_elements(argument);
  if (fault.empty()) return;
  throw InputError(fmt::format("{}: argument {}, \"{}\", has type {}, but was given {}",
                               definition.label(), index_ + 1, parameter_->name,
                               parameter_->spelling, fault));
}

}  // namespace ktune::detail
