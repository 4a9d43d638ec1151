// The part of Interpreter that makes objects of parameters, their fields, and variables.

#include <clang/AST/RecordLayout.h>

#include <set>

#include "frontend/flow/interpreter.hpp"
#include "frontend/types.hpp"

namespace ktune::detail::frontend {
namespace {

/// Further fields count as their whole parameter, which leaves bits of a Taint for other sources.
constexpr std::size_t most_objects = 120;
constexpr std::string_view element_names[] = {"0", "1", "2",  "3",  "4",  "5",  "6",  "7",
                                              "8", "9", "10", "11", "12", "13", "14", "15"};

bool points_to_data(clang::QualType type) {
  return (type->isPointerType() || type->isReferenceType()) && !is_texture(type);
}

bool is_padding(const clang::FieldDecl& field) {
  return field.isBitField() && identifier_of(field).empty();
}

/// A field and its offset in bytes.
using PlacedField = std::pair<const clang::FieldDecl*, std::uint32_t>;

/// With those of its bases. Returns false if it has parts whose places are not known.
bool list_fields(const clang::RecordDecl* record, std::uint32_t offset,
                 std::vector<PlacedField>& all) {
  if (record != nullptr) record = record->getDefinition();
  if (record == nullptr || record->isInvalidDecl() || record->isUnion()) return false;
  const clang::ASTRecordLayout& layout = record->getASTContext().getASTRecordLayout(record);
  if (const auto* derived = llvm::dyn_cast<clang::CXXRecordDecl>(record)) {
    // A lambda's body names the variables that it captures, and not its fields.
    if (derived->isLambda() || derived->getNumVBases() > 0) return false;
    for (const clang::CXXBaseSpecifier& base : derived->bases()) {
      const clang::CXXRecordDecl* part = base.getType()->getAsCXXRecordDecl();
      if (part == nullptr || (!is_users(*part) && !part->isEmpty())) return false;
      const auto start = static_cast<std::uint32_t>(layout.getBaseClassOffset(part).getQuantity());
      if (!list_fields(part, offset + start, all)) return false;
    }
  }
  for (const clang::FieldDecl* field : record->fields())
    all.emplace_back(field, offset + layout.getFieldOffset(field->getFieldIndex()) / 8);
  return true;
}

/// Empty unless each can be followed by itself, which a library's functions would hide.
std::vector<PlacedField> separate_fields(clang::QualType type, std::uint32_t offset) {
  const clang::RecordDecl* record = type->getAsRecordDecl();
  std::vector<PlacedField> all;
  if (record == nullptr || !is_users(*record) || !list_fields(record, offset, all)) return {};
  std::set<std::string_view> names;
  for (const auto& [field, start] : all) {
    // Symbolic knows fields by their names alone.
    if (!is_padding(*field) && !names.insert(identifier_of(*field)).second) return {};
  }
  return all;
}

bool has_pointers_in(clang::QualType whole) {
  const clang::Type& type = *whole->getBaseElementTypeUnsafe();
  const clang::RecordDecl* record = type.getAsRecordDecl();
  if (record == nullptr) return type.isPointerType() || type.isReferenceType();
  const auto* derived = llvm::dyn_cast<clang::CXXRecordDecl>(record);
  return std::ranges::any_of(record->fields(), has_pointers_in, &clang::FieldDecl::getType) ||
         (derived != nullptr && derived->hasDefinition() &&
          std::ranges::any_of(derived->bases(), has_pointers_in,
                              &clang::CXXBaseSpecifier::getType));
}

}  // namespace

std::string_view element_name(std::int64_t index) {
  return index >= 0 && index < std::ssize(element_names) ? element_names[index] : "";
}

int Interpreter::add_object(Object object, clang::QualType type) {
  object.bit = new_source();
  if (object.is_parameter && !points_to_data(type)) {
    object.kind = Object::Kind::value;
  } else if (object.is_parameter &&
             type->getPointeeType().getAddressSpace() == clang::LangAS::opencl_local) {
    object.kind = Object::Kind::dynamic_shared;
  }
  flow_.objects.push_back(object);
  types_.push_back(type);
  return static_cast<int>(flow_.objects.size() - 1);
}

int Interpreter::object_for(const clang::VarDecl* variable) {
  const clang::Decl* key = variable == nullptr ? nullptr : variable->getCanonicalDecl();
  if (const auto known = objects_.find(key); known != objects_.end()) return known->second;
  if (variable == nullptr) return objects_[key] = flow_.unnamed = add_object({}, {});
  Object object{.declaration = key, .is_parameter = llvm::isa<clang::ParmVarDecl>(variable)};
  if (variable->hasAttr<clang::CUDASharedAttr>() ||
      variable->getType().getAddressSpace() == clang::LangAS::opencl_local) {
    object.kind =
        variable->hasExternalStorage() ? Object::Kind::dynamic_shared : Object::Kind::shared;
  }
  return objects_[key] = add_object(object, variable->getType());
}

Symbolic Interpreter::argument_for(int id) {
  if (flow_.objects[id].kind == Object::Kind::value)
    return {symbols_.unknown(taint::of_source(flow_.objects[id].bit))};
  return {.objects = {id},
          .subscripts = {{.element_bytes = bytes_of(types_[id]->getPointeeType())}}};
}

/// `rest` stands for whatever in it gets no object. A bit-field has no offset.
Symbolic Interpreter::field_for(int whole, clang::QualType type,
                                std::optional<std::uint32_t> offset, const Polynomial& rest) {
  Symbolic value{rest};
  if (offset) add_fields(value, whole, type, *offset);
  if (!value.fields.empty() || flow_.objects.size() >= most_objects) return value;
  has_fields_ = true;
  const bool is_listed =
      is_number(type, context_) || (points_to_data(type) && !type->isFunctionPointerType());
  return argument_for(add_object(
      {.is_parameter = true, .whole = whole, .offset = is_listed ? offset : std::nullopt}, type));
}

void Interpreter::add_fields(Symbolic& value, int whole, clang::QualType type,
                             std::uint32_t offset) {
  const auto add = [&](std::string_view name, clang::QualType own,
                       std::optional<std::uint32_t> start) {
    if (flow_.objects.size() < most_objects)
      value.fields.emplace_back(name,
                                field_for(whole, own, start, symbols_.field(value.number, name)));
  };
  if (const clang::ConstantArrayType* array = context_.getAsConstantArrayType(type)) {
    const std::int64_t size = bytes_of(array->getElementType());
    const std::int64_t count = array->getSize().getSExtValue();
    for (std::int64_t i = 0; i < count && !element_name(count - 1).empty(); ++i)
      add(element_name(i), array->getElementType(), offset + i * size);
  }
  for (const auto& [field, start] : separate_fields(type, offset)) {
    if (!is_padding(*field))
      add(identifier_of(*field), field->getType(),
          field->isBitField() ? std::nullopt : std::optional(start));
  }
}

/// The buffers, structures and arrays that a pointer of no known object may have been read from.
std::vector<int> Interpreter::holders_of(const Taint& pointer) const {
  std::vector<int> holders;
  for (std::size_t i = 0; i < flow_.objects.size(); ++i) {
    if (pointer[flow_.objects[i].bit] && !types_[i].isNull() &&
        !types_[i]->getPointeeOrArrayElementType()->isArithmeticType())
      holders.push_back(static_cast<int>(i));
  }
  return holders;
}

bool Interpreter::holds_pointers(int object) const {
  const clang::QualType type = types_[object];
  const bool is_buffer = flow_.objects[object].is_parameter && points_to_data(type);
  return has_pointers_in(is_buffer ? type->getPointeeType() : type);
}

void Interpreter::run(const clang::FunctionDecl& kernel) {
  std::vector<Symbolic> arguments;
  for (const clang::ParmVarDecl* parameter : kernel.parameters())
    arguments.push_back(argument_for(object_for(parameter)));
  for (int i = 0; i < std::ssize(arguments); ++i) {
    if (!kernel.getParamDecl(i)->isInvalidDecl()) add_fields(arguments[i], i, types_[i], 0);
  }
  enter(kernel, {}, arguments);
}

}  // namespace ktune::detail::frontend
