// The part of Interpreter that deals in addresses.

#include "base/text.hpp"
#include "frontend/flow/interpreter.hpp"

namespace ktune::detail::frontend {
namespace {

/// Pointers to a thread's variables may lead round in a circle.
constexpr int deepest_escape = 8;

const Symbolic* known_field(const Symbolic& whole, std::string_view name) {
  for (const auto& [field, value] : whole.fields) {
    if (field == name) return &value;
  }
  return nullptr;
}

}  // namespace

std::size_t Interpreter::new_source() {
  // Once the bits run out, sources share them, which can only add to what a value depends on.
  constexpr std::size_t bits = taint::half - taint::first_source;
  constexpr std::size_t reused = bits / 2;
  const std::size_t number = sources_++;
  return taint::first_source + (number < bits ? number : bits - 1 - number % reused);
}

std::int64_t Interpreter::bytes_of(clang::QualType type) const {
  if (type.isNull() || type->isDependentType() || type->isIncompleteType() ||
      type->isFunctionType() || type->isPlaceholderType() || type->containsErrors() ||
      type->isUndeducedType() || !type->isConstantSizeType())
    return 1;
  const clang::RecordDecl* record = type->getBaseElementTypeUnsafe()->getAsRecordDecl();
  if (record != nullptr && record->isInvalidDecl()) return 1;
  return std::max<std::int64_t>(1, context_.getTypeSizeInChars(type).getQuantity());
}

Symbolic Interpreter::variable(const clang::VarDecl& declared) {
  if (!declared.hasLocalStorage() || declared.hasAttr<clang::CUDASharedAttr>() ||
      declared.getType().getAddressSpace() == clang::LangAS::opencl_local)
    return {.objects = {object_for(&declared)}};
  const Symbolic address{.slot = &declared};
  return declared.getType()->isReferenceType() ? load(address, declared.getType()) : address;
}

Symbolic Interpreter::keep(const void* slot, Symbolic value) {
  if (state_.slots.insert_or_assign(slot, std::make_shared<Symbolic>(std::move(value))).second)
    frames_.back().slots.push_back(slot);
  return {.slot = slot};
}

Symbolic Interpreter::field_of(const Symbolic& whole, std::string_view name) {
  if (const Symbolic* known = known_field(whole, name)) return *known;
  return {.number = symbols_.field(whole.number, name), .objects = whole.objects};
}

Symbolic Interpreter::member(Symbolic address, const clang::FieldDecl& field) {
  if (address.slot != nullptr) {
    // The members of a union are one, and so are all the fields of an array's elements.
    address.is_element = address.is_element || field.getParent()->isUnion();
    if (!address.is_element) address.path.push_back(identifier_of(field));
  } else if (field.getType()->isArrayType()) {
    address.member = identifier_of(field);
  }
  return field.getType()->isReferenceType() ? load(address, field.getType()) : address;
}

Symbolic Interpreter::element(const clang::ArraySubscriptExpr& subscript) {
  const auto* cast = llvm::dyn_cast<clang::ImplicitCastExpr>(subscript.getBase());
  const bool is_array = cast != nullptr && cast->getCastKind() == clang::CK_ArrayToPointerDecay;
  Symbolic base = evaluate(is_array ? cast->getSubExpr() : subscript.getBase());
  const Polynomial index = value_of(subscript.getIdx()).number;
  if (is_array && has_fields_ && base.slot != nullptr && !base.is_element) {
    const std::string_view name = element_name(as_constant(index).value_or(-1));
    if (known_field(held_at(base), name) != nullptr) {
      base.path.push_back(name);
      return base;
    }
  }
  if (is_array) base = decay(std::move(base), cast->getSubExpr()->getType());
  // The lanes of a vector are not told apart.
  if (subscript.getBase()->getType()->isVectorType()) base.is_element = base.slot != nullptr;
  return advance(std::move(base), index, subscript.getType());
}

Symbolic Interpreter::held_at(const Symbolic& address) {
  const auto known = state_.slots.find(address.slot);
  if (known == state_.slots.end()) return {symbols_.unknown({})};
  const Symbolic* value = known->second.get();
  Symbolic made;
  for (const std::string_view name : address.path) {
    const Symbolic* inner = known_field(*value, name);
    value = inner != nullptr ? inner : &(made = field_of(*value, name));
  }
  return *value;
}

void Interpreter::point_to_both(Symbolic& pointer, const Symbolic& other) {
  if (other.slot == nullptr) return;
  if (pointer.slot == nullptr) {
    pointer.slot = other.slot;
    pointer.path = other.path;
  } else if (pointer.slot != other.slot) {
    escape({.slot = other.slot, .path = other.path});
  } else if (pointer.path == other.path && !other.is_element) {
    return;
  } else {
    pointer.path.erase(std::ranges::mismatch(pointer.path, other.path).in1, pointer.path.end());
  }
  pointer.is_element = true;
}

Symbolic Interpreter::advance(Symbolic pointer, const Polynomial& count, clang::QualType element) {
  const std::int64_t bytes = bytes_of(element);
  // (&s.x)[i] may be any field of s.
  if (pointer.slot != nullptr && !count.empty() && !std::exchange(pointer.is_element, true))
    pointer.path.clear();
  pointer.number = symbols_.sum(std::move(pointer.number), count, bytes);
  pointer.if_true.clear();
  pointer.if_false.clear();
  if (pointer.subscripts.empty() || pointer.subscripts.back().element_bytes != bytes) {
    pointer.subscripts.clear();
  } else {
    Polynomial& last = pointer.subscripts.back().index;
    last = symbols_.sum(last, count);
  }
  return pointer;
}

Symbolic Interpreter::decay(Symbolic address, clang::QualType array) {
  const clang::ArrayType* type = context_.getAsArrayType(array);
  address.is_element = address.slot != nullptr;
  if (type == nullptr || address.slot != nullptr ||
      (address.subscripts.empty() && !address.number.empty()))
    return address;
  const std::int64_t bytes = bytes_of(type->getElementType());
  address.subscripts.push_back(
      {{}, array->isConstantArrayType() ? bytes_of(array) / bytes : 0, bytes});
  return address;
}

/// A pointer to an element may be moved on beyond its row.
Symbolic Interpreter::flattened(Symbolic pointer) {
  if (pointer.subscripts.size() < 2) return pointer;
  const Subscript& first = pointer.subscripts.front();
  Subscript all{.element_bytes = pointer.subscripts.back().element_bytes};
  all.extent = first.extent * first.element_bytes / all.element_bytes;
  for (const Subscript& each : pointer.subscripts)
    all.index = symbols_.sum(all.index, each.index, each.element_bytes / all.element_bytes);
  pointer.subscripts = {std::move(all)};
  return pointer;
}

Symbolic Interpreter::blend(const std::vector<Symbolic>& values) {
  Symbolic result;
  std::vector<Polynomial> parts;
  const std::function<void(const Symbolic&)> take = [&](const Symbolic& value) {
    if (!as_constant(value.number)) parts.push_back(value.number);
    for (const int object : value.objects) add_once(result.objects, object);
    point_to_both(result, value);
    for (const auto& [field, held] : value.fields) take(held);
  };
  std::ranges::for_each(values, take);
  result.number = symbols_.mixed(std::move(parts));
  return result;
}

Taint Interpreter::taint_of(const Symbolic& value) const {
  Taint all = symbols_.taint_of(value.number);
  for (const auto& [field, held] : value.fields) all |= taint_of(held);
  return all;
}

Symbolic Interpreter::access(const Symbolic& address, clang::QualType type, MemoryAccess how) {
  const Taint place = taint_of(address);
  flow_.used[Parameter::steers] |= place;
  std::vector<int> objects = address.objects;
  if (objects.empty() && address.slot == nullptr) {
    // A pointer that was read from a structure or a buffer counts as part of that. What it leads
    // to is in global memory, wherever the pointer itself was kept.
    objects = holders_of(place);
    if (objects.empty() || std::ranges::any_of(objects, [&](int holder) {
          return flow_.objects[holder].kind != Object::Kind::global && holds_pointers(holder);
        }))
      objects.push_back(object_for(nullptr));
  }
  how.member = address.member;
  how.offset = address.number;
  how.bytes = bytes_of(type);
  how.subscripts = address.subscripts;
  how.guards = state_.guards;
  Taint read = place & taint::indices;
  for (const int each : objects) {
    Object& object = flow_.objects[how.object = each];
    object.is_read = object.is_read || how.reads;
    object.is_written = object.is_written || how.writes;
    read |= taint::of_source(object.bit);
    if (how.writes) flow_.stored[object.bit] |= symbols_.taint_of(how.stored);
    flow_.accesses.push_back(how);
  }
  return {symbols_.unknown(read)};
}

Symbolic Interpreter::load(const Symbolic& address, clang::QualType type) {
  if (address.slot == nullptr) return access(address, type, {.reads = true});
  Symbolic value = held_at(address);
  if (!address.is_element) return value;
  return blend({value, access(address, type, {.reads = true})});
}

void Interpreter::assign(Symbolic& whole, const Symbolic& address, std::size_t depth,
                         const Symbolic& value) {
  if (depth == address.path.size()) {
    whole = address.is_element ? blend({whole, value}) : value;
    return;
  }
  const std::string_view field = address.path[depth];
  if (known_field(whole, field) == nullptr)
    whole.fields.emplace_back(field, field_of(whole, field));
  for (auto& [name, inner] : whole.fields) {
    if (name == field) assign(inner, address, depth + 1, value);
  }
}

void Interpreter::store(const Symbolic& address, clang::QualType type, const Symbolic& value,
                        bool accumulates) {
  if (address.slot == nullptr || address.is_element) {
    if (address.slot == nullptr) escape(value);
    access(address, type,
           {.writes = true,
            .accumulates = accumulates,
            .stored = value.fields.empty() ? value.number : blend({value}).number});
  }
  if (address.slot == nullptr) return;
  const auto known = state_.slots.find(address.slot);
  Symbolic whole = known == state_.slots.end() ? Symbolic() : *known->second;
  assign(whole, address, 0, value);
  keep(address.slot, std::move(whole));
}

void Interpreter::escape(const Symbolic& value, int depth) {
  if (!value.objects.empty()) {
    Symbolic anywhere{symbols_.mixed({value.number})};
    anywhere.objects = value.objects;
    access(anywhere, {}, {.reads = true, .writes = true});
    for (const int object : value.objects)
      flow_.used[Parameter::unknown_use] |= taint::of_source(flow_.objects[object].bit);
  }
  for (const auto& [field, held] : value.fields) escape(held, depth);
  if (value.slot == nullptr || depth == deepest_escape) return;
  const Symbolic held = held_at(value);
  if (!held.fields.empty()) use(Parameter::unknown_use, held);
  escape(held, depth + 1);
}

}  // namespace ktune::detail::frontend
