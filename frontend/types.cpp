#include "frontend/types.hpp"

#include <clang/AST/Mangle.h>
#include <clang/AST/RecordLayout.h>
#include <clang/Sema/Sema.h>
#include <cxxabi.h>

#include <cstdlib>
#include <memory>
#include <utility>

#include "base/text.hpp"
#include "core/work/source/language.hpp"

namespace ktune::detail::frontend {
namespace {

using clang::QualType;

/// Beyond this, what pointers lead to is left opaque. A library's types can reach thousands.
constexpr std::size_t most_layouts = 1000;

/// As the plugins read it from a binary. LLVM's own demangler spells some names otherwise.
std::string name_from_symbol(const clang::VarDecl& variable) {
  const std::string symbol = clang::ASTNameGenerator(variable.getASTContext()).getName(&variable);
  const std::unique_ptr<char, decltype(&std::free)> name(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), &std::free);
  return name ? name.get() : symbol;
}

Scalar integer_of(std::uint64_t bits, bool is_signed) {
  if (bits != 8 && bits != 16 && bits != 32 && bits != 64) return Scalar::other;
  const int step = bits == 8 ? 0 : bits == 16 ? 1 : bits == 32 ? 2 : 3;
  return static_cast<Scalar>(static_cast<int>(is_signed ? Scalar::int8 : Scalar::uint8) + 2 * step);
}

Scalar scalar_of(QualType written, const clang::ASTContext& context);

/// The libraries' halves, complex numbers and vectors are structures. A user's never counts.
Scalar scalar_of(const clang::RecordDecl& record, const clang::ASTContext& context) {
  if (is_users(record)) return Scalar::other;
  const std::string_view name = identifier_of(record);
  if (name == "__half" || name == "__half2" || qualified_name(record) == "__ktune_halves::Half")
    return Scalar::float16;
  if (name == "__ktune_long_double") return Scalar::long_double;
  for (const std::string_view bfloat : {"__nv_bfloat16", "__hip_bfloat16", "hip_bfloat16"}) {
    if (name == bfloat || name == std::string(bfloat) + '2') return Scalar::bfloat16;
  }
  if (const auto* instance = llvm::dyn_cast<clang::ClassTemplateSpecializationDecl>(&record)) {
    const clang::TemplateArgumentList& arguments = instance->getTemplateArgs();
    const bool has_lanes = (name == "complex" || name == "HIP_vector_type") &&
                           arguments[0].getKind() == clang::TemplateArgument::Type;
    return has_lanes ? scalar_of(arguments[0].getAsType(), context) : Scalar::other;
  }
  if (record.field_empty() || identifier_of(**record.field_begin()) != "x") return Scalar::other;
  const QualType lane = record.field_begin()->getType();
  const bool is_vector = std::ranges::all_of(record.fields(), [&](const clang::FieldDecl* field) {
    return context.hasSameType(context.getBaseElementType(field->getType()), lane);
  });
  return is_vector ? scalar_of(lane, context) : Scalar::other;
}

Scalar scalar_of(QualType written, const clang::ASTContext& context) {
  const clang::Type& type = *written.getCanonicalType();
  if (type.isBooleanType()) return Scalar::boolean;
  if (type.isIntegralOrEnumerationType())
    return integer_of(context.getTypeSize(&type), type.isSignedIntegerOrEnumerationType());
  if (type.isHalfType() || type.isFloat16Type()) return Scalar::float16;
  if (type.isBFloat16Type()) return Scalar::bfloat16;
  if (type.isSpecificBuiltinType(clang::BuiltinType::Float)) return Scalar::float32;
  if (type.isSpecificBuiltinType(clang::BuiltinType::Double)) return Scalar::float64;
  if (type.isSpecificBuiltinType(clang::BuiltinType::LongDouble))
    return context.getTypeSize(&type) == 64 ? Scalar::float64 : Scalar::long_double;
  if (const auto* complex = type.getAs<clang::ComplexType>())
    return scalar_of(complex->getElementType(), context);
  if (const auto* vector = type.getAs<clang::VectorType>())
    return scalar_of(vector->getElementType(), context);
  const clang::RecordDecl* record = type.getAsRecordDecl();
  return record == nullptr ? Scalar::other : scalar_of(*record, context);
}

/// "e4m3" for __nv_fp8x2_e4m3 and cutlass::float_e4m3_t, and "e4m3fnuz" for __hip_fp8_e4m3_fnuz.
std::string format_of(std::string_view name) {
  if (name == "CUtensorMap_st") return "tensor_map";
  if (!name.starts_with("__nv_fp") && !name.starts_with("__hip_fp") && !name.starts_with("float_e"))
    return {};
  const std::size_t at = name.find("_e");
  const std::string_view format = at == std::string_view::npos ? "" : name.substr(at + 1);
  if (format.size() < 4 || !is_digit(format[1]) || format[2] != 'm' || !is_digit(format[3]))
    return {};
  return std::string(format.substr(0, 4)) + (format.ends_with("fnuz") ? "fnuz" : "");
}

/// Drops the address space that OpenCL gives every parameter.
std::string spelling_of(QualType type, const clang::PrintingPolicy& policy) {
  return std::string(
      trim(replace_all(replace_all(type.getAsString(policy), "__private ", ""), "__private", "")));
}

/// Clang would say "int" for an unknown type, so its spelling comes from the text.
std::string written_spelling(const clang::ParmVarDecl& parameter) {
  const std::string text = written_text(parameter.getASTContext(), parameter.getSourceRange());
  const std::string_view name = identifier_of(parameter);
  const std::size_t at = name.empty() ? std::string::npos : text.rfind(name);
  if (text.empty() || at == 0) return "(unknown type)";
  return std::string(
      trim(at == std::string::npos ? text : text.substr(0, at) + text.substr(at + name.size())));
}

bool is_handle(const clang::Type& type) { return type.isPipeType() || type.isOpenCLSpecificType(); }

/// Whether it is a texture object, or pointers or arrays lead to one.
bool leads_to_texture(QualType type) {
  while (!is_texture(type)) {
    const clang::ArrayType* array = type->getAsArrayTypeUnsafe();
    type = array != nullptr ? array->getElementType() : type->getPointeeType();
    if (type.isNull()) return false;
  }
  return true;
}

}  // namespace

bool is_texture(QualType type) {
  for (const auto* alias = type->getAs<clang::TypedefType>(); alias != nullptr;
       alias = alias->desugar()->getAs<clang::TypedefType>()) {
    const std::string_view name = identifier_of(*alias->getDecl());
    if (contains(std::array{"cudaTextureObject_t", "hipTextureObject_t", "CUtexObject"}, name))
      return true;
  }
  return false;
}

bool is_number(QualType type, const clang::ASTContext& context) {
  return is_texture(type) || scalar_of(type, context) != Scalar::other;
}

/// Whether an error lies in the part of a definition that decides its layout. Clang drops a member
/// that it cannot read.
bool TypeReader::is_damaged(const clang::RecordDecl& record) const {
  if (record.isInvalidDecl()) return true;
  const clang::RecordDecl* written = &record;
  if (const auto* instance = llvm::dyn_cast<clang::CXXRecordDecl>(&record);
      instance != nullptr && instance->getTemplateInstantiationPattern() != nullptr)
    written = instance->getTemplateInstantiationPattern();
  const Span span = span_of(*written);
  return std::ranges::any_of(parsed_.trace.errors, [&](const Trace::Fault& fault) {
    return span.contains(fault.place) &&
           std::ranges::none_of(written->decls(), [&](const clang::Decl* member) {
             return !llvm::isa<clang::FieldDecl>(member) && !member->isImplicit() &&
                    span_of(*member).contains(fault.place);
           });
  });
}

/// Whether the type rests on a name that Clang did not know, and has put int in the place of.
bool TypeReader::is_unknown(QualType start) const {
  std::set<const clang::Type*> seen;
  for (std::vector<QualType> pending{start}; !pending.empty();) {
    const QualType type = pending.back();
    pending.pop_back();
    if (type.isNull() || type->containsErrors()) return true;
    if (!seen.insert(type.getTypePtr()).second) continue;
    if (const auto* alias = type->getAs<clang::TypedefType>()) {
      if (alias->getDecl()->isInvalidDecl()) return true;
      pending.push_back(alias->getDecl()->getUnderlyingType());
      continue;
    }
    if (const auto* instance = type->getAs<clang::TemplateSpecializationType>()) {
      for (const clang::TemplateArgument& argument : instance->template_arguments()) {
        if (argument.getKind() == clang::TemplateArgument::Type)
          pending.push_back(argument.getAsType());
      }
    }
    if (const clang::ArrayType* array = type->getAsArrayTypeUnsafe())
      pending.push_back(array->getElementType());
    const clang::RecordDecl* record = type->getAsRecordDecl();
    if (record != nullptr) record = record->getDefinition();
    if (record == nullptr) continue;
    if (is_damaged(*record)) return true;
    for (const clang::FieldDecl* field : record->fields()) {
      if (field->isInvalidDecl()) return true;
      if (!field->getType()->isPointerType()) pending.push_back(field->getType());
    }
  }
  return false;
}

std::uint32_t TypeReader::add_unknown(std::string name) {
  kernel_.layouts.push_back({std::move(name)});
  return static_cast<std::uint32_t>(kernel_.layouts.size() - 1);
}

void TypeReader::read_record(const clang::RecordDecl& record, Layout& layout) {
  const clang::ASTContext& context = record.getASTContext();
  const clang::ASTRecordLayout& offsets = context.getASTRecordLayout(&record);
  layout.kind = record.isUnion() ? Layout::Kind::union_ : Layout::Kind::structure;
  has_foreign_layout_ =
      has_foreign_layout_ || (!is_users(record) && identifier_of(record) == "tuple");
  if (const auto* derived = llvm::dyn_cast<clang::CXXRecordDecl>(&record)) {
    for (const clang::CXXBaseSpecifier& base : derived->bases()) {
      const clang::CXXRecordDecl* part = base.getType()->getAsCXXRecordDecl();
      if (part == nullptr || part->isEmpty()) continue;
      const clang::CharUnits offset =
          base.isVirtual() ? offsets.getVBaseClassOffset(part) : offsets.getBaseClassOffset(part);
      layout.fields.push_back(
          {"", index_of(base.getType()), static_cast<std::uint32_t>(offset.getQuantity())});
    }
  }
  for (const clang::FieldDecl* field : record.fields()) {
    const clang::RecordDecl* member =
        context.getBaseElementType(field->getType())->getAsRecordDecl();
    has_foreign_layout_ = has_foreign_layout_ || (member != nullptr && !is_users(*member) &&
                                                  identifier_of(*member) == "complex");
    layout.fields.push_back(
        {std::string(identifier_of(*field)), index_of(field->getType()),
         static_cast<std::uint32_t>(offsets.getFieldOffset(field->getFieldIndex()) / 8),
         field->isBitField() ? count_of(field->getBitWidth(), context) : 0});
  }
}

std::uint32_t TypeReader::index_of(QualType written) {
  clang::ASTContext& context = parsed_.compiler.getASTContext();
  // HIP's texture objects are pointers, but to nothing that a caller could give.
  const QualType type = is_texture(written) ? context.UnsignedLongLongTy
                                            : written.getCanonicalType().getUnqualifiedType();
  const bool is_pointer = type->isPointerType() || type->isReferenceType();
  // This also instantiates a class that nothing has needed yet.
  const bool has_size =
      !type->isDependentType() && !type->isFunctionType() && !is_handle(*type) &&
      !type->isVariableArrayType() &&
      parsed_.compiler.getSema().isCompleteType(
          context.getSourceManager().getLocForEndOfFile(context.getSourceManager().getMainFileID()),
          type);
  const bool is_sound = !is_unknown(written);
  if (!is_sound && !is_pointer) return add_unknown("(unknown type)");
  const bool is_shared = is_sound && !(is_pointer && is_unknown(written->getPointeeType()));
  const std::pair key(type.getTypePtr(), leads_to_texture(written));
  if (const auto known = known_.find(key); is_shared && known != known_.end()) return known->second;
  const std::uint32_t index = add_unknown(spelling_of(type, full_names(context)));
  if (is_shared) known_.emplace(key, index);

  Layout layout = kernel_.layouts[index];
  const QualType sized = type->isReferenceType() ? context.VoidPtrTy : type;
  const std::int64_t size = has_size ? context.getTypeSizeInChars(sized).getQuantity() : 0;
  if (size > 0 && std::in_range<std::uint32_t>(size)) {
    layout.type = {scalar_of(sized, context), static_cast<std::uint32_t>(size)};
    layout.alignment = static_cast<std::uint32_t>(
        context.getTypeAlignInChars(type->isReferenceType() ? sized : written).getQuantity());
  }
  const clang::RecordDecl* record = layout.type.size == 0 ? nullptr : type->getAsRecordDecl();
  if (record != nullptr) layout.format = format_of(identifier_of(*record));
  if (is_texture(written)) layout.format = "texture";
  if (is_pointer) {
    const QualType pointee = written->getPointeeType();
    layout.kind = Layout::Kind::pointer;
    layout.read_only = context.getBaseElementType(pointee).isConstQualified() ||
                       pointee.getAddressSpace() == clang::LangAS::opencl_constant;
    layout.element =
        is_sound && index < most_layouts ? index_of(pointee) : add_unknown("(unknown type)");
  } else if (const clang::ArrayType* array = context.getAsArrayType(written)) {
    layout.kind = Layout::Kind::array;
    layout.element = index_of(array->getElementType());
    layout.count = layout.type.size / std::max(kernel_.layouts[layout.element].type.size, 1U);
  } else if (layout.type.scalar != Scalar::other || layout.format.starts_with('e')) {
    const auto* vector = type->getAs<clang::VectorType>();
    layout.kind = Layout::Kind::number;
    layout.count = vector != nullptr ? vector->getNumElements()
                                     : layout.type.size / std::max(size_of(layout.type.scalar), 1U);
  } else if (record != nullptr) {
    read_record(*record->getDefinition(), layout);
  }
  kernel_.layouts[index] = std::move(layout);
  return index;
}

void TypeReader::read_parameters(const clang::FunctionDecl& function) {
  const clang::ASTContext& context = function.getASTContext();
  const clang::FunctionDecl* pattern = function.getTemplateInstantiationPattern();
  std::uint32_t end = 0;
  for (const clang::ParmVarDecl* declared : function.parameters()) {
    const QualType type = declared->getType();
    const auto position = static_cast<unsigned>(kernel_.parameters.size());
    const bool is_invalid =
        declared->isInvalidDecl() || (pattern != nullptr && position < pattern->getNumParams() &&
                                      pattern->getParamDecl(position)->isInvalidDecl());
    Parameter parameter{
        std::string(identifier_of(*declared)),
        is_invalid ? written_spelling(*declared)
                   : spelling_of(declared->getOriginalType(), context.getPrintingPolicy())};
    const bool is_buffer = (type->isPointerType() || type->isReferenceType()) &&
                           !type->isFunctionPointerType() && !is_texture(type);
    if (is_handle(*type)) parameter.kind = Parameter::Kind::handle;
    if (is_buffer) {
      const QualType pointee = type->getPointeeType();
      parameter.kind = pointee.getAddressSpace() == clang::LangAS::opencl_local
                           ? Parameter::Kind::local
                           : Parameter::Kind::buffer;
      parameter.read_only = context.getBaseElementType(pointee).isConstQualified() ||
                            pointee.getAddressSpace() == clang::LangAS::opencl_constant;
    }
    parameter.layout = is_invalid ? add_unknown(parameter.spelling) : index_of(type);
    const Layout* own = &kernel_.layouts[parameter.layout];
    const std::uint32_t alignment = is_buffer ? sizeof(void*) : std::max(own->alignment, 1U);
    parameter.offset = (end + alignment - 1) / alignment * alignment;
    end = parameter.offset + (is_buffer ? std::uint32_t{sizeof(void*)} : own->type.size);
    if (is_buffer && own->kind == Layout::Kind::pointer) own = &kernel_.layouts[own->element];
    while (own->kind == Layout::Kind::array) own = &kernel_.layouts[own->element];
    parameter.type = own->type;
    kernel_.parameters.push_back(std::move(parameter));
  }
}

void TypeReader::add_variable(const clang::VarDecl& variable) {
  const bool is_constant = is_marked<clang::CUDAConstantAttr>(variable) ||
                           variable.getType().isConstant(variable.getASTContext());
  const std::uint32_t layout =
      variable.isInvalidDecl() ? add_unknown("(unknown type)") : index_of(variable.getType());
  // Each instance of a template has a variable of its own, which only its symbol tells apart.
  const bool goes_by_symbol =
      !variable.isInvalidDecl() &&
      (variable.isStaticLocal() || llvm::isa<clang::VarTemplateSpecializationDecl>(variable));
  kernel_.variables.push_back(
      {goes_by_symbol ? name_from_symbol(variable) : qualified_name(variable), layout,
       is_constant});
}

}  // namespace ktune::detail::frontend
