// The part of Interpreter that deals in addresses.

#include "base/text.hpp"
#include "frontend/flow/interpreter.hpp"

namespace ktune::detail::frontend {

std::size_t Interpreter::new_source() {
  // Once the bits run out, sources share them, which can only add to what a value depends on.
  constexpr std::size_t bits = taint::half - taint::first_source;
  constexpr std::size_t reused = bits / 2;
  const std::size_t number = sources_++;
  return taint::first_source + (number < bits ? number : bits - 1 - number % reused);
}

int Interpreter::object_for(const clang::VarDecl* variable) {
  const clang::Decl* key = variable == nullptr ? nullptr : variable->getCanonicalDecl();
  const auto [known, is_new] = objects_.try_emplace(key, static_cast<int>(flow_.objects.size()));
  if (!is_new) return known->second;
  Object& object = flow_.objects.emplace_back(Object{Object::Kind::global, key, new_source()});
  if (variable == nullptr) return known->second;
  const clang::QualType type = variable->getType();
  object.is_parameter = llvm::isa<clang::ParmVarDecl>(variable);
  if (object.is_parameter) {
    if (!type->isPointerType() && !type->isReferenceType()) {
      object.kind = Object::Kind::value;
    } else if (type->getPointeeType().getAddressSpace() == clang::LangAS::opencl_local) {
      object.kind = Object::Kind::dynamic_shared;
    }
  } else if (variable->hasAttr<clang::CUDASharedAttr>() ||
             type.getAddressSpace() == clang::LangAS::opencl_local) {
    object.kind =
        variable->hasExternalStorage() ? Object::Kind::dynamic_shared : Object::Kind::shared;
  }
  return known->second;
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
  for (const auto& [field, value] : whole.fields) {
    if (field == name) return value;
  }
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

Symbolic Interpreter::advance(Symbolic pointer, const Polynomial& count, clang::QualType element) {
  const std::int64_t bytes = bytes_of(element);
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
    if (value.slot != nullptr && result.slot == nullptr) {
      result.slot = value.slot;
      result.path = value.path;
      result.is_element = true;
    }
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
    // A pointer that was read from a structure or a buffer counts as part of that.
    for (std::size_t i = 0; i < flow_.objects.size(); ++i) {
      const Object& object = flow_.objects[i];
      const auto* declared = llvm::dyn_cast_or_null<clang::VarDecl>(object.declaration);
      if (place[object.bit] && declared != nullptr &&
          !declared->getType()->getPointeeOrArrayElementType()->isArithmeticType())
        objects.push_back(static_cast<int>(i));
    }
    if (objects.empty()) objects.push_back(object_for(nullptr));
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
  const auto known = state_.slots.find(address.slot);
  Symbolic value = known == state_.slots.end() ? Symbolic{symbols_.unknown({})} : *known->second;
  for (const std::string_view field : address.path) value = field_of(value, field);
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
  Symbolic inner = field_of(whole, field);
  assign(inner, address, depth + 1, value);
  std::erase_if(whole.fields, [&](const auto& each) { return each.first == field; });
  whole.fields.emplace_back(field, std::move(inner));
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

void Interpreter::escape(const Symbolic& value) {
  if (!value.objects.empty()) {
    Symbolic anywhere{symbols_.mixed({value.number})};
    anywhere.objects = value.objects;
    access(anywhere, {}, {.reads = true, .writes = true});
    for (const int object : value.objects)
      flow_.used[Parameter::unknown_use] |= taint::of_source(flow_.objects[object].bit);
  }
  for (const auto& [field, held] : value.fields) escape(held);
}

}  // namespace ktune::detail::frontend
