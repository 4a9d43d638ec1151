#include "frontend/host/loops/names.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace ktune::detail::frontend::host {

using llvm::dyn_cast;
using llvm::isa;

Sort sort_of(clang::QualType type) {
  if (type->isArrayType()) return Sort::array;
  if (type->isPointerType()) return Sort::pointer;
  if (type->isRealFloatingType()) return Sort::real;
  if (!type->isScalarType()) return Sort::object;
  const bool is_wide = type->isSpecificBuiltinType(clang::BuiltinType::Int128) ||
                       type->isSpecificBuiltinType(clang::BuiltinType::UInt128);
  return type->isBuiltinType() && type->isIntegerType() && !type->isBooleanType() && !is_wide
             ? Sort::whole
             : Sort::scalar;
}

std::string integer_text(const llvm::APSInt& value, const std::string& type) {
  if (type == "int" && !value.isNegative()) return std::to_string(value.getZExtValue());
  const llvm::APSInt wide = value.extOrTrunc(128);
  const std::uint64_t low = wide.extractBitsAsZExtValue(64, 0);
  if (value.getBitWidth() <= 64) return fmt::format("(({}){}ull)", type, low);
  return fmt::format("(({})((unsigned __int128){}ull << 64 | {}ull))", type,
                     wide.extractBitsAsZExtValue(64, 64), low);
}

std::string Names::type(clang::QualType type) {
  const Nesting nesting(depth_);
  const clang::SplitQualType split = type.getCanonicalType().split();
  const std::string qualifiers = std::string(split.Quals.hasConst() ? " const" : "") +
                                 (split.Quals.hasVolatile() ? " volatile" : "");
  if (const auto known = aliases_.find(split.Ty); known != aliases_.end())
    return known->second + qualifiers;
  std::string text = spell(*split.Ty);
  if (!is_identifier(text)) text = alias(text);
  return (aliases_[split.Ty] = text) + qualifiers;
}

std::string Names::plain_type(clang::QualType given) {
  clang::Qualifiers qualifiers;
  const std::string name =
      type(const_cast<clang::ASTContext&>(context_).getUnqualifiedArrayType(given, qualifiers));
  return qualifiers.hasVolatile() ? alias(name + " volatile") : name;
}

std::string Names::alias(const std::string& text) {
  const std::string name = new_alias();
  members += fmt::format("using {} = {};\n", name, text);
  return name;
}

std::string Names::spell(const clang::Type& given) {
  using namespace clang;
  if (given.isNullPtrType()) return "decltype(nullptr)";
  if (const auto* builtin = dyn_cast<BuiltinType>(&given))
    return builtin->getName(context_.getPrintingPolicy()).str();
  if (const TagDecl* declared = given.getAsTagDecl()) return tag(*declared);
  if (given.isPointerType()) return type(given.getPointeeType()) + "*";
  if (given.isReferenceType())
    return type(given.getPointeeType()) + (given.isLValueReferenceType() ? "&" : "&&");
  if (const auto* array = dyn_cast<ConstantArrayType>(&given))
    return fmt::format("{}[{}]", type(array->getElementType()), array->getSize().getZExtValue());
  if (const auto* array = dyn_cast<IncompleteArrayType>(&given))
    return type(array->getElementType()) + "[]";
  if (given.getTypeClass() == clang::Type::Vector) {
    return fmt::format("{} __attribute__((__vector_size__({})))",
                       type(llvm::cast<VectorType>(given).getElementType()),
                       context_.getTypeSizeInChars(&given).getQuantity());
  }
  if (const auto* signature = dyn_cast<FunctionProtoType>(&given)) {
    std::vector<std::string> parameters;
    for (const QualType parameter : signature->param_types()) parameters.push_back(type(parameter));
    if (signature->isVariadic()) parameters.emplace_back("...");
    return fmt::format("{}({}){}", type(signature->getReturnType()), join(parameters),
                       signature->isNothrow() ? " noexcept" : "");
  }
  throw Refusal("it has the type " + QualType(&given, 0).getAsString());
}

std::string Names::tag(const clang::TagDecl& declared) {
  const auto* record = dyn_cast<clang::CXXRecordDecl>(&declared);
  if (record != nullptr && record->isLambda())
    throw Refusal("it keeps a lambda elsewhere than in a variable or a parameter");
  if (declared.getParentFunctionOrMethod() != nullptr) return copy(declared);
  if (const clang::TypedefNameDecl* given = declared.getTypedefNameForAnonDecl())
    return name(*given);
  // A function or a variable of the same name would hide it.
  if (declared.getIdentifier() != nullptr)
    return (declared.isEnum()    ? "enum "
            : declared.isUnion() ? "union "
                                 : "struct ") +
           name(declared);
  for (const clang::Decl* beside : declared.getDeclContext()->decls()) {
    const auto* value = dyn_cast<clang::DeclaratorDecl>(beside);
    if (value != nullptr && value->getIdentifier() != nullptr &&
        value->getType()->getAsTagDecl() == &declared)
      return "::__ktune::Plain<decltype(" + name(*value) + ")>";
  }
  // Its constants are written as numbers.
  if (const auto* constants = dyn_cast<clang::EnumDecl>(&declared);
      constants != nullptr && constants->enumerator_begin() != constants->enumerator_end())
    return "decltype(" + name(**constants->enumerator_begin()) + ")";
  throw Refusal("it has a type with no name");
}

/// Nothing outside a function can name its local types, so the loops have types of their own.
std::string Names::copy(const clang::TagDecl& declared) {
  const std::string own = new_alias();
  if (const auto* constants = dyn_cast<clang::EnumDecl>(&declared)) {
    // With no type of its own, its constants decide what it is promoted to.
    const std::string underlying = type(constants->getIntegerType());
    std::vector<std::string> values;
    for (const clang::EnumConstantDecl* each : constants->enumerators()) {
      const llvm::APSInt& value = each->getInitVal();
      const char* wide = value.isSigned() ? "long long" : "unsigned long long";
      values.push_back(fmt::format("{}{} = {}", constants->isScoped() ? "" : own,
                                   each->getNameAsString(), integer_text(value, wide)));
    }
    members += fmt::format("enum {}{}{} {{{}}};\n", constants->isScoped() ? "class " : "", own,
                           constants->isFixed() ? " : " + underlying : "", join(values));
    return own;
  }
  const clang::Type* key = type_of(declared).getCanonicalType().getTypePtr();
  members += fmt::format("{} {};\n", declared.isUnion() ? "union" : "struct", own);
  aliases_[key] = own;
  try {
    const std::string text = copy_members(llvm::cast<clang::RecordDecl>(declared), own);
    members += text;
  } catch (const Refusal&) {
    aliases_.erase(key);
    throw;
  }
  return own;
}

std::string Names::name(const clang::NamedDecl& declaration) {
  const clang::DeclContext* scope = declaration.getDeclContext();
  for (; !scope->isTranslationUnit(); scope = scope->getParent()) {
    if (const auto* space = dyn_cast<clang::NamespaceDecl>(scope)) {
      if (!space->isAnonymousNamespace()) return name(*space) + "::" + member(declaration);
    } else if (const auto* record = dyn_cast<clang::RecordDecl>(scope)) {
      return type(type_of(*record)) + "::" + member(declaration);
    } else if (scope->isFunctionOrMethod()) {
      throw Refusal("it uses " + declaration.getNameAsString() + ", which is another function's");
    }
  }
  return "::" + member(declaration);
}

std::string Names::member(const clang::NamedDecl& declaration) {
  using namespace clang;
  use(declaration);
  if (const auto* conversion = dyn_cast<CXXConversionDecl>(&declaration))
    return "operator " + type(conversion->getConversionType());
  std::string own = declaration.getNameAsString();
  if (const auto* record = dyn_cast<ClassTemplateSpecializationDecl>(&declaration))
    return own + "<" + arguments(record->getTemplateArgs().asArray()) + ">";
  if (const auto* variable = dyn_cast<VarTemplateSpecializationDecl>(&declaration))
    return own + "<" + arguments(variable->getTemplateArgs().asArray()) + ">";
  const auto* function = dyn_cast<FunctionDecl>(&declaration);
  if (function == nullptr || function->getTemplateSpecializationArgs() == nullptr) return own;
  // What follows a pack cannot be given, and is deduced again.
  llvm::ArrayRef<TemplateArgument> given = function->getTemplateSpecializationArgs()->asArray();
  const auto* pack = std::ranges::find(given, TemplateArgument::Pack, &TemplateArgument::getKind);
  if (pack != given.end()) given = given.take_front(pack - given.begin() + 1);
  return own + " <" + arguments(given) + ">";
}

std::string Names::function(const clang::FunctionDecl& function) {
  const bool is_hidden = std::ranges::all_of(function.redecls(), [](const clang::Decl* each) {
    return each->getFriendObjectKind() != clang::Decl::FOK_None;
  });
  // Only the types of its arguments lead to a friend that is defined in its class.
  if (is_hidden) return function.getNameAsString();
  if (function.isImplicit() && function.getBuiltinID() != 0) return function.getNameAsString();
  // Clang cannot choose a template by a result that is yet to be deduced.
  const bool is_deduced = function.getPrimaryTemplate() != nullptr &&
                          !function.isInAnonymousNamespace() &&
                          function.getDeclaredReturnType()->getContainedAutoType() != nullptr;
  if (function.isExternC() || is_deduced) return name(function);
  return fmt::format("static_cast<{}&>({})", type(function.getType()), name(function));
}

void Names::use(const clang::NamedDecl& declaration) {
  const auto* record = dyn_cast<clang::CXXRecordDecl>(declaration.getDeclContext());
  if (record == nullptr || declaration.getAccess() == clang::AS_public ||
      record->getParentFunctionOrMethod() != nullptr)
    return;
  const clang::CXXRecordDecl* pattern = record->getTemplateInstantiationPattern();
  if (pattern == nullptr) pattern = record;
  if (!is_users(*pattern))
    throw Refusal("it uses " + declaration.getNameAsString() + ", which is private to a library");
  friends.insert(pattern);
}

std::string Names::arguments(llvm::ArrayRef<clang::TemplateArgument> list) {
  std::vector<std::string> texts;
  for (const clang::TemplateArgument& each : list) {
    if (std::string text = argument(each); !text.empty()) texts.push_back(std::move(text));
  }
  return join(texts);
}

std::string Names::argument(const clang::TemplateArgument& given) {
  switch (given.getKind()) {
    case clang::TemplateArgument::Type:
      return type(given.getAsType());
    case clang::TemplateArgument::Integral:
      return integer_text(given.getAsIntegral(), type(given.getIntegralType()));
    case clang::TemplateArgument::NullPtr:
      return "((" + type(given.getNullPtrType()) + ")nullptr)";
    case clang::TemplateArgument::Pack:
      return arguments(given.pack_elements());
    case clang::TemplateArgument::Declaration:
      return (given.getParamTypeForDecl()->isReferenceType() ? "" : "&") + name(*given.getAsDecl());
    case clang::TemplateArgument::Template:
      if (const clang::TemplateDecl* named = given.getAsTemplate().getAsTemplateDecl())
        return name(*named);
      [[fallthrough]];
    default:
      throw Refusal("it has a template argument that cannot be written out");
  }
}

}  // namespace ktune::detail::frontend::host
