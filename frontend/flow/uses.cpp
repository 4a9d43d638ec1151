#include <clang/AST/DeclBase.h>

#include <numeric>

#include "frontend/flow/facts.hpp"

namespace ktune::detail::frontend {
namespace {

/// With all that was stored in its sources. `shift` chooses the half of the bits to go by.
Taint with_origins(const Flow& flow, Taint all, std::size_t shift = 0) {
  for (Taint before; std::exchange(before, all) != all;) {
    for (const auto& [bit, stored] : flow.stored) {
      if (all[bit + shift]) all |= stored;
    }
  }
  return all;
}

Taint put_to(const Flow& flow, Parameter::Use use) {
  Taint all;
  for (const auto& [kinds, taint] : flow.used) {
    if ((kinds & use) != 0) all |= taint;
  }
  return with_origins(flow, all, use == Parameter::needs_positive ? taint::half : 0);
}

/// What is compared with something that steers is a limit to it, and so steers too.
Taint limits_of(const Flow& flow, const Taint& steering) {
  Taint limits;
  for (const auto& [a, b] : flow.compared) {
    const Taint left = with_origins(flow, a);
    const Taint right = with_origins(flow, b);
    if ((left & steering).any()) limits |= right;
    if ((right & steering).any()) limits |= left;
  }
  return limits;
}

Taint strides_of_writes(const Flow& flow) {
  Taint strides;
  const auto take = [&](const Polynomial& part) {
    for (const auto& [monomial, factor] : part) {
      if (!flow.symbols.is_index({{monomial, 1}})) continue;
      for (const int atom : monomial) {
        if (!flow.symbols[atom].is_index) strides |= flow.symbols[atom].taint;
      }
    }
  };
  for (const MemoryAccess& access : flow.accesses) {
    if (access.writes && flow.objects[access.object].kind == Object::Kind::global)
      flow.symbols.each_part(access.offset, take);
  }
  return strides;
}

std::array<Taint, 3> bounds_of_axes(const Flow& flow) {
  std::array<Taint, 3> bounds;
  std::vector<bool> is_seen(flow.guards.size());
  for (const MemoryAccess& access : flow.accesses) {
    for (const int each : access.guards) {
      const Guard& guard = flow.guards[each];
      if (!guard.negative || guard.is_equality || is_seen[each]) continue;
      is_seen[each] = true;
      Axes rising = 0;
      Taint bound;
      Taint others;
      for (const auto& [monomial, factor] : *guard.negative) {
        const bool is_index = flow.symbols.is_index({{monomial, 1}});
        if (factor > 0) rising |= flow.symbols.growth_of(monomial);
        (factor < 0 && !is_index ? bound : others) |= flow.symbols.taint_of(monomial);
      }
      // In y * width + x < width * height, the width is no bound of y.
      for (unsigned axis = 0; axis < 3; ++axis) {
        const bool wraps = (rising & ~guard.covers & 1U << axis) != 0;
        if ((rising >> taint::block & 1U << axis) != 0 && !wraps) bounds[axis] |= bound & ~others;
      }
    }
  }
  return bounds;
}

/// What is wrapped round as in (i % n + n) % n, which only a negative number needs.
Taint wrapped_round(const Flow& flow) {
  Taint wrapped;
  const Symbols& symbols = flow.symbols;
  const auto each_remainder = [&](const Polynomial& part, const auto& visit) {
    for (const auto& [monomial, factor] : part) {
      for (const int atom : monomial) {
        if (symbols[atom].kind == Atom::Kind::remainder) visit(symbols[atom].parts);
      }
    }
  };
  for (const MemoryAccess& access : flow.accesses) {
    each_remainder(access.offset, [&](const std::vector<Polynomial>& outer) {
      each_remainder(outer[0], [&](const std::vector<Polynomial>& inner) {
        if (inner[1] == outer[1])
          wrapped |= symbols.taint_of(inner[0]) & ~symbols.taint_of(inner[1]);
      });
    });
  }
  return wrapped;
}

/// What a value must be a multiple of, if the addresses that it goes into are to be aligned.
std::uint16_t multiple_for(const Flow& flow, const Object& value) {
  constexpr std::int64_t widest = 16;
  // A kernel that tests it may have another way for the values that are not.
  if (std::ranges::any_of(flow.guards, [&](const Guard& guard) { return guard.taint[value.bit]; }))
    return 1;
  std::int64_t multiple = 1;
  for (const MemoryAccess& access : flow.accesses) {
    const std::int64_t alignment = std::gcd(access.bytes, widest);
    for (const auto& [monomial, factor] : access.offset) {
      const Taint sources =
          taint::without_signs(flow.symbols.taint_of(monomial)) & ~taint::built_in;
      const auto is_value = [&](int atom) {
        return flow.symbols[atom].parts.empty() && flow.symbols[atom].taint[value.bit];
      };
      if (sources.count() == 1 && std::ranges::any_of(monomial, is_value))
        multiple = std::max(multiple, alignment / std::gcd(alignment, factor));
    }
  }
  return static_cast<std::uint16_t>(multiple);
}

/// What each object is put to.
class UseReader {
 public:
  explicit UseReader(const Flow& flow) : flow_(flow) {
    for (const Object& object : flow.objects) {
      if (object.is_parameter)
        (object.kind == Object::Kind::value ? values_ : buffers_).set(object.bit);
    }
    Taint steering = put_to(flow, Parameter::steers);
    const Taint limits = limits_of(flow, steering & buffers_) & values_;
    steering |= limits;
    const std::array<Taint, 3> bounds = bounds_of_axes(flow);
    Taint ordered = put_to(flow, Parameter::is_ordered);
    for (const auto& [a, b] : flow.compared)
      ordered |= with_origins(flow, a) & with_origins(flow, b);
    const Taint negative = put_to(flow, Parameter::may_be_negative) | wrapped_round(flow);
    uses_ = {{Parameter::steers, steering},
             {Parameter::needs_positive, put_to(flow, Parameter::needs_positive) >> taint::half},
             {Parameter::shifts, put_to(flow, Parameter::shifts)},
             {Parameter::limits_data, limits},
             {Parameter::strides_writes, strides_of_writes(flow)},
             {Parameter::bounds_x, bounds[0] & values_},
             {Parameter::bounds_y, bounds[1] & values_},
             {Parameter::bounds_z, bounds[2] & values_},
             {Parameter::is_ordered, ordered & steering & buffers_},
             {Parameter::may_be_negative, negative & steering}};
    const Taint choices = (buffers_ | values_) & ~((bounds[0] | bounds[1] | bounds[2]) & values_);
    has_one_way_ = std::ranges::none_of(flow.guards,
                                        [&](const Guard& guard) {
                                          return (with_origins(flow, guard.taint) & choices).any();
                                        }) &&
                   std::ranges::all_of(flow.objects, &Object::is_parameter);
  }

  std::uint16_t uses_of(const Object& object) const {
    unsigned uses = accesses_of(object);
    if (has_one_way_ && uses != 0 && buffers_[object.bit]) uses |= Parameter::is_required;
    if (object.is_tested) uses |= Parameter::is_optional;
    for (const auto& [use, sources] : uses_) uses |= sources[object.bit] ? use : 0;
    // A pointer whose origin was lost may be this one.
    if (object.whole >= 0 && object.kind == Object::Kind::global && flow_.unnamed >= 0)
      uses |= accesses_of(flow_.objects[flow_.unnamed]);
    return static_cast<std::uint16_t>(uses);
  }

  std::uint16_t multiple_of(const Object& object) const {
    return object.kind == Object::Kind::value ? multiple_for(flow_, object) : 1;
  }

 private:
  static unsigned accesses_of(const Object& object) {
    return (object.is_read ? Parameter::reads : 0) | (object.is_written ? Parameter::writes : 0);
  }

  const Flow& flow_;
  Taint buffers_;
  Taint values_;
  std::vector<std::pair<Parameter::Use, Taint>> uses_;  ///< The sources that have each.
  bool has_one_way_ = false;  ///< No argument chooses what the kernel does, but for its bounds.
};

}  // namespace

void read_uses(const Flow& flow, Signature& kernel) {
  const std::size_t count = std::min(kernel.parameters.size(), flow.objects.size());
  if (flow.is_partial) {
    for (std::size_t i = 0; i < count; ++i) {
      if (flow.objects[i].is_tested) kernel.parameters[i].uses |= Parameter::is_optional;
    }
    return;
  }
  const UseReader reader(flow);
  for (std::size_t i = 0; i < count; ++i) {
    Parameter& parameter = kernel.parameters[i];
    if (parameter.kind == Parameter::Kind::handle) continue;
    parameter.uses = reader.uses_of(flow.objects[i]);
    parameter.multiple = reader.multiple_of(flow.objects[i]);
  }
  constexpr unsigned only_of_buffers =
      Parameter::is_optional | Parameter::is_ordered | Parameter::is_required;
  for (const Object& field : flow.objects) {
    if (field.whole < 0) continue;
    Parameter& parameter = kernel.parameters.at(field.whole);
    const std::uint16_t uses = reader.uses_of(field);
    parameter.uses |= static_cast<std::uint16_t>(uses & ~only_of_buffers);
    if (field.offset)
      parameter.field_uses.push_back({*field.offset, uses, reader.multiple_of(field)});
  }
}

bool may_write(const Flow& flow, const clang::Decl& variable) {
  return flow.is_partial || flow.calls_unknown ||
         std::ranges::any_of(flow.objects, [&](const Object& object) {
           return object.is_written && object.declaration == variable.getCanonicalDecl();
         });
}

}  // namespace ktune::detail::frontend
