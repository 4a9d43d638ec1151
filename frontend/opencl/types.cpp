// Types, and the layout of structures.

#include <clang/AST/RecordLayout.h>
#include <fmt/core.h>

#include <numeric>

#include "base/text.hpp"
#include "frontend/opencl/translator.hpp"

namespace ktune::detail::frontend::opencl {
namespace {

std::string qualifiers_of(clang::QualType type) {
  const bool is_const =
      type.isConstQualified() || type.getAddressSpace() == clang::LangAS::opencl_constant;
  return std::string(is_const ? "const " : "") + (type.isVolatileQualified() ? "volatile " : "");
}

/// CUDA takes __restrict__ to mean that no other thread writes there, even across a barrier.
bool stays_restricted(clang::QualType pointer) {
  const clang::LangAS space = pointer->getPointeeType().getAddressSpace();
  return pointer.isRestrictQualified() && space != clang::LangAS::opencl_local &&
         space != clang::LangAS::opencl_generic;
}

/// Empty if C++ has no such type.
std::string_view scalar_name(const clang::BuiltinType& type) {
  using enum clang::BuiltinType::Kind;
  // clang-format off
  constexpr std::pair<clang::BuiltinType::Kind, std::string_view> names[] = {
      {Void, "void"}, {Bool, "bool"}, {OCLEvent, "int"},
      {Char_S, "signed char"}, {SChar, "signed char"}, {UChar, "unsigned char"},
      {Short, "short"}, {UShort, "unsigned short"}, {Int, "int"}, {UInt, "unsigned"},
      {Long, "long"}, {ULong, "unsigned long"},
      {LongLong, "long long"}, {ULongLong, "unsigned long long"},
      {Half, "__ktune_half"}, {Float, "float"}, {Double, "double"}, {LongDouble, "long double"}};
  // clang-format on
  for (const auto& [kind, name] : names) {
    if (kind == type.getKind()) return name;
  }
  return {};
}

std::string aligned_to(std::int64_t bytes) {
  return fmt::format(" __attribute__((aligned({})))", bytes);
}

}  // namespace

Translator::Declared Translator::declare(QualType type, std::string name) {
  for (;;) {
    type = type.getCanonicalType();
    if (const clang::ArrayType* array = context_.getAsArrayType(type)) {
      if (name.starts_with('*')) name = '(' + name + ')';
      const auto* sized = llvm::dyn_cast<clang::ConstantArrayType>(array);
      name += sized == nullptr ? "[]" : fmt::format("[{}]", sized->getSize().getZExtValue());
      type = array->getElementType();
    } else if (type->isPointerType()) {
      name.insert(0, '*' + qualifiers_of(type) + (stays_restricted(type) ? "__restrict__ " : ""));
      type = type->getPointeeType();
    } else {
      return {qualifiers_of(type) + base_type(*type), std::move(name)};
    }
  }
}

std::string Translator::value_type(QualType type) {
  return type_name(type.getCanonicalType().getUnqualifiedType());
}

std::string Translator::base_type(const clang::Type& type) {
  if (const clang::RecordDecl* record = type.getAsRecordDecl()) return record_name(*record);
  if (const auto* list = llvm::dyn_cast_or_null<clang::EnumDecl>(type.getAsTagDecl());
      list != nullptr && list->isComplete())
    return value_type(list->getIntegerType());
  if (const auto* vector = type.getAs<clang::ExtVectorType>()) {
    const QualType element = vector->getElementType();
    // Clang compares vectors of long double to lanes of this width, and the library to long.
    const std::string lane =
        element->isSpecificBuiltinType(clang::BuiltinType::Int128) ? "long" : value_type(element);
    const unsigned lanes = vector->getNumElements();
    if (contains(std::array{2U, 3U, 4U, 8U, 16U}, lanes)) {
      std::string name = fmt::format("__cl_{}{}", replace_all(lane, " ", "_"), lanes);
      vector_types_[name] = fmt::format("{}<{}, {}>", library("Vec"), lane, lanes);
      return name;
    }
  }
  if (const auto* scalar = type.getAs<clang::BuiltinType>()) {
    if (type.isHalfType()) library_names_.insert("__ktune_half");
    if (const std::string_view name = scalar_name(*scalar); !name.empty()) return std::string(name);
  }
  if (type.isImageType()) refuse("an image");
  if (type.isSamplerT()) refuse("a sampler");
  if (type.isPipeType()) refuse("a pipe");
  if (type.isBlockPointerType()) refuse("a block");
  refuse("the type " + QualType(&type, 0).getAsString(context_.getPrintingPolicy()));
}

clang::QualType Translator::writable(QualType type) const {
  clang::Qualifiers qualifiers;
  // It makes a type, but changes none.
  auto& context = const_cast<clang::ASTContext&>(context_);
  const QualType bare = context.getUnqualifiedArrayType(type.getCanonicalType(), qualifiers);
  return qualifiers.hasVolatile() ? bare.withVolatile() : bare;
}

std::string Translator::alignment_of(const clang::VarDecl& variable) const {
  const clang::CharUnits wanted = context_.getDeclAlign(&variable, true);
  return wanted > context_.getTypeAlignInChars(variable.getType().getCanonicalType())
             ? aligned_to(wanted.getQuantity())
             : "";
}

std::string Translator::record_name(const clang::RecordDecl& named) {
  const clang::RecordDecl* definition = named.getDefinition();
  const clang::RecordDecl& record =
      definition != nullptr ? *definition : *llvm::cast<clang::RecordDecl>(named.getFirstDecl());
  if (const auto known = names_.find(&record); known != names_.end()) return known->second;
  std::string name = new_name(record);
  record_names_ += fmt::format("{} {};\n", record.isUnion() ? "union" : "struct", name);
  if (definition != nullptr) undefined_.push_back(definition);
  return name;
}

// Attributes, typedefs and #pragma pack all come down to the offsets that Clang found. A field is
// put at its offset by the largest alignment which that has.
void Translator::define_record(const clang::RecordDecl& record) {
  if (holds_class_.contains(&record)) return;
  const clang::ASTRecordLayout& layout = context_.getASTRecordLayout(&record);
  const std::int64_t alignment = layout.getAlignment().getQuantity();
  const auto alignment_at = [&](const clang::FieldDecl* field) {
    const auto bits = static_cast<std::int64_t>(layout.getFieldOffset(field->getFieldIndex()));
    return std::gcd(bits / 8, alignment);
  };
  const auto natural = [&](const clang::FieldDecl* field) {
    return context_.getTypeAlignInChars(field->getType().getCanonicalType()).getQuantity();
  };
  const bool is_packed = std::ranges::any_of(record.fields(), [&](const clang::FieldDecl* field) {
    return field->isBitField() ? record.hasAttr<clang::PackedAttr>()
                               : alignment_at(field) < natural(field);
  });
  bool holds_class = false;
  std::int64_t reached = 1;
  std::string fields;
  for (const clang::FieldDecl* field : record.fields()) {
    const QualType element = context_.getBaseElementType(field->getType());
    const clang::RecordDecl* inner = element->getAsRecordDecl();
    if (inner != nullptr) define_record(*inner);
    place_ = field->getLocation();
    const bool has_class = is_class(element) || (inner != nullptr && holds_class_.at(inner));
    holds_class = holds_class || has_class;
    // GCC does not pack a class.
    if (is_packed && has_class) refuse("a packed structure with a vector or a half in it");
    // C++ could not assign a structure with a constant in it.
    fields += mark(place_) + ' ' + declare(writable(field->getType()), local_name(*field)).text();
    if (field->isBitField()) {
      if (field->hasAttrs() || record.hasAttr<clang::MaxFieldAlignmentAttr>())
        refuse("a bit-field with an attribute or under #pragma pack");
      fields += fmt::format(" : {}", count_of(field->getBitWidth(), context_));
    } else if (is_packed || field->hasAttr<clang::AlignedAttr>() ||
               context_.getTypeAlignInChars(field->getType()).getQuantity() > natural(field)) {
      fields += aligned_to(alignment_at(field));
    }
    fields += ';';
    reached = std::max(reached, is_packed ? 1 : natural(field));
  }
  holds_class_[&record] = holds_class;
  const std::string name = record_name(record);
  records_ += fmt::format("{}{}{}{} {} {{{} }};", mark(record.getLocation()),
                          record.isUnion() ? "union" : "struct",
                          is_packed ? " __attribute__((packed))" : "",
                          reached < alignment ? aligned_to(alignment) : "", name, fields);
  if (layout.getSize().isZero()) return;
  records_ += fmt::format(" static_assert(sizeof({}) == {}, \"C++ lays this out otherwise\");",
                          name, layout.getSize().getQuantity());
}

}  // namespace ktune::detail::frontend::opencl
