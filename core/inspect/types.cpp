#include "core/inspect/types.hpp"

#include <algorithm>
#include <utility>

#include "core/base/text.hpp"
#include "core/inspect/declarations.hpp"

namespace ktune::detail::inspect {
namespace {

/// Whether an error lies in the part of a declaration that decides its layout.
bool has_error(CXCursor declaration, const Unit& unit) {
  const Extent extent = extent_of(declaration);
  const auto excuses = [](CXCursor member, Position position) {
    const bool is_part = member.kind == CXCursor_FieldDecl ||
                         member.kind == CXCursor_CXXBaseSpecifier ||
                         clang().isDeclaration(member.kind) == 0;
    return !is_part && extent_of(member).contains(position);
  };
  return std::ranges::any_of(unit.errors(), [&](const Unit::Fault& fault) {
    return extent.contains(fault.position) &&
           std::ranges::none_of(children(declaration),
                                [&](CXCursor member) { return excuses(member, fault.position); });
  });
}

/// Whether the type is written with a typedef of an unknown type. This never looks inside a class,
/// which may be its own member's or base's template argument.
bool is_spelled_unknown(CXType type) {
  if (is_pointer(type)) return is_spelled_unknown(clang().getPointeeType(type));
  if (is_array(type)) return is_spelled_unknown(clang().getElementType(type));
  if (type.kind == CXType_Elaborated) return is_spelled_unknown(clang().Type_getNamedType(type));
  const CXCursor declaration = clang().getTypeDeclaration(type);
  if (declaration.kind == CXCursor_TypedefDecl || declaration.kind == CXCursor_TypeAliasDecl) {
    return clang().isInvalidDeclaration(declaration) != 0 ||
           is_spelled_unknown(clang().getTypedefDeclUnderlyingType(declaration));
  }
  for (int i = 0; i < clang().Type_getNumTemplateArguments(type); ++i) {
    const CXType argument = clang().Type_getTemplateArgumentAsType(type, static_cast<unsigned>(i));
    if (argument.kind != CXType_Invalid && is_spelled_unknown(argument)) return true;
  }
  return false;
}

bool is_unknown_member(CXCursor member, const Unit& unit) {
  const CXType type = clang().getCursorType(member);
  return clang().isInvalidDeclaration(member) != 0 ||
         (!is_pointer(clang().getCanonicalType(type)) && is_unknown(type, unit));
}

bool is_unknown_record(CXType record, const Unit& unit) {
  CXCursor declaration = clang().getTypeDeclaration(record);
  if (clang().isInvalidDeclaration(declaration) != 0) return true;
  // An instance shows no members of its own, so its errors and bases are sought in its template.
  const CXCursor pattern = clang().getSpecializedCursorTemplate(declaration);
  const bool is_instance =
      is_class(pattern) && position_of(pattern).offset == position_of(declaration).offset;
  if (is_instance) declaration = pattern;
  const auto is_unknown_base = [&](CXCursor child) {
    return child.kind == CXCursor_CXXBaseSpecifier &&
           clang().getCanonicalType(clang().getCursorType(child)).kind == CXType_Record &&
           !is_instance && is_unknown_member(child, unit);
  };
  return has_error(declaration, unit) ||
         std::ranges::any_of(children(declaration), is_unknown_base) ||
         std::ranges::any_of(fields(record),
                             [&](CXCursor field) { return is_unknown_member(field, unit); });
}

Scalar integer_of(long long bytes, bool is_signed) {
  switch (bytes) {
    case 1:
      return is_signed ? Scalar::int8 : Scalar::uint8;
    case 2:
      return is_signed ? Scalar::int16 : Scalar::uint16;
    case 4:
      return is_signed ? Scalar::int32 : Scalar::uint32;
    case 8:
      return is_signed ? Scalar::int64 : Scalar::uint64;
    default:
      return Scalar::other;
  }
}

Scalar scalar_of(CXType written) {
  const CXType type = clang().getCanonicalType(written);
  if (type.kind >= CXType_Char_U && type.kind <= CXType_LongLong) {
    return integer_of(clang().Type_getSizeOf(type), type.kind >= CXType_Char_S);
  }
  switch (type.kind) {
    case CXType_Bool:
      return Scalar::boolean;
    case CXType_Half:
    case CXType_Float16:
      return Scalar::float16;
    case CXType_BFloat16:
      return Scalar::bfloat16;
    case CXType_Float:
      return Scalar::float32;
    case CXType_Double:
      return Scalar::float64;
    case CXType_LongDouble:
      return std::cmp_equal(clang().Type_getSizeOf(type), sizeof(double)) ? Scalar::float64
                                                                          : Scalar::long_double;
    case CXType_Enum:
      return scalar_of(clang().getEnumDeclIntegerType(clang().getTypeDeclaration(type)));
    case CXType_Complex:
    case CXType_Vector:
    case CXType_ExtVector:
      return scalar_of(clang().getElementType(type));
    case CXType_Record:
      break;
    default:
      return Scalar::other;
  }
  const CXCursor record = clang().getTypeDeclaration(type);
  if (position_of(record).path() != prelude_path) return Scalar::other;
  if (spelling(record) == "__half" || spelling(record) == "__ktune_half") return Scalar::float16;
  if (spelling(record) == "__ktune_long_double") return Scalar::long_double;
  if (spelling(record) == "__nv_bfloat16") return Scalar::bfloat16;
  const auto lanes = fields(type);
  const bool is_vector = !lanes.empty() && spelling(lanes[0]) == "x";
  return is_vector ? scalar_of(clang().getCursorType(lanes[0])) : Scalar::other;
}

}  // namespace

bool is_array(CXType type) {
  return type.kind >= CXType_ConstantArray && type.kind <= CXType_DependentSizedArray &&
         type.kind != CXType_Vector;
}

bool is_pointer(CXType type) {
  return type.kind == CXType_Pointer || type.kind == CXType_LValueReference ||
         type.kind == CXType_RValueReference;
}

bool is_unknown(CXType type, const Unit& unit) {
  if (is_spelled_unknown(type)) return true;
  CXType inner = clang().getCanonicalType(type);
  while (is_pointer(inner) || is_array(inner)) {
    inner = is_pointer(inner) ? clang().getPointeeType(inner) : clang().getElementType(inner);
  }
  if (inner.kind == CXType_Record) return is_unknown_record(inner, unit);
  return inner.kind == CXType_Enum && has_error(clang().getTypeDeclaration(inner), unit);
}

Type describe(CXType type, Probes& probes) {
  const Scalar scalar = scalar_of(type);
  const bool has_size = scalar != Scalar::other || type.kind == CXType_Record || is_pointer(type) ||
                        type.kind == CXType_Int128 || type.kind == CXType_UInt128;
  const long long size = has_size ? clang().Type_getSizeOf(type) : 0;
  if (size == CXTypeLayoutError_Incomplete && clang().Type_getNumTemplateArguments(type) > 0) {
    // Nothing has made clang instantiate this class yet. The next parse will.
    const std::string name = replace_all(spelling(type), "(anonymous namespace)::", "");
    probes.evaluate({}, "sizeof(" + name + ")");
  }
  if (size <= 0 || !std::in_range<std::uint32_t>(size)) return {};
  return {scalar, static_cast<std::uint32_t>(size)};
}

}  // namespace ktune::detail::inspect
