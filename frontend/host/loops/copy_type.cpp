// The part of FunctionReader that defines a type again outside the function that it is local to.
#include <fmt/core.h>

#include "base/text.hpp"
#include "frontend/host/loops/print.hpp"
#include "frontend/host/loops/reader.hpp"

namespace ktune::detail::frontend::host {

using llvm::dyn_cast;

std::string FunctionReader::copy_type(Reading& reading, const clang::RecordDecl& declared,
                                      const std::string& name) {
  const auto* record = dyn_cast<clang::CXXRecordDecl>(&declared)->getDefinition();
  if (record == nullptr || record->isDynamicClass() || !record->hasTrivialDestructor())
    throw Refusal("it has a local type with a destructor, a virtual function or no definition");
  const clang::ASTContext& context = record->getASTContext();
  FunctionReader reader(reading,
                        llvm::cast<clang::FunctionDecl>(record->getParentFunctionOrMethod()));
  reader.is_in_copy_ = true;
  reader.bindings_[nullptr] = {{.op = Op::global, .form = "(*this)", .is_place = true}};
  std::vector<std::string> bases;
  for (const clang::CXXBaseSpecifier& base : record->bases())
    bases.push_back(reading.names.plain_type(base.getType()));
  std::string members = reader.copy_fields(*record), definitions;
  // A template that is given the type may name these.
  for (const clang::Decl* member : record->decls()) {
    const auto* nested = dyn_cast<clang::TypeDecl>(member);
    if (nested != nullptr && !nested->isImplicit() && nested->getIdentifier() != nullptr) {
      members += fmt::format("using {} = {};\n", nested->getNameAsString(),
                             reading.names.type(type_of(*nested)));
    }
    const auto* constants = dyn_cast<clang::EnumDecl>(member);
    if (constants == nullptr || constants->isScoped()) continue;
    for (const clang::EnumConstantDecl* each : constants->enumerators()) {
      members += fmt::format("static constexpr auto {} = {};\n", each->getNameAsString(),
                             integer_text(each->getInitVal(), reading.names.type(each->getType())));
    }
  }
  for (const clang::CXXMethodDecl* method : record->methods()) {
    if (method->isImplicit() || method->isDeleted() || llvm::isa<clang::CXXDestructorDecl>(method))
      continue;
    // One that waits is read in at each call.
    if (!method->isDefaulted() && (!method->hasBody() || (reading.analysis.effects_of(*method) &
                                                          (effect::waits | effect::in_step)) != 0))
      continue;
    FunctionReader own(reading, method);
    own.is_in_copy_ = true;
    own.bindings_ = reader.bindings_;
    members += own.copy_method(*method, name, definitions);
  }
  reading.names.definitions += definitions;
  const clang::QualType type = type_of(*record);
  return fmt::format(
      "{0} alignas({1}) {2}{3} {{\n{4}}};\nstatic_assert(sizeof({2}) == {5} && alignof({2}) == "
      "{1});\n",
      record->isUnion() ? "union" : "struct", context.getTypeAlignInChars(type).getQuantity(), name,
      bases.empty() ? "" : " : " + join(bases), members,
      context.getTypeSizeInChars(type).getQuantity());
}

std::string FunctionReader::copy_fields(const clang::RecordDecl& record) {
  std::string text;
  for (const clang::FieldDecl* field : record.fields()) {
    if (field->hasAttrs() || record.hasAttr<clang::PackedAttr>() ||
        record.hasAttr<clang::MaxFieldAlignmentAttr>())
      throw Refusal("it has a local type whose members are packed or aligned");
    if (field->isAnonymousStructOrUnion()) {
      const clang::RecordDecl& inner = *field->getType()->getAsRecordDecl();
      text +=
          fmt::format("{} {{\n{}}};\n", inner.isUnion() ? "union" : "struct", copy_fields(inner));
      continue;
    }
    text += fmt::format("{}{} {}", field->isMutable() ? "mutable " : "",
                        names_.type(field->getType()), field->getNameAsString());
    if (field->isBitField()) text += " : " + read_constant(*field->getBitWidth()).form;
    if (field->getInClassInitializer() != nullptr)
      text += " = " + read_alone(field->getInClassInitializer());
    text += ";\n";
  }
  return text;
}

/// Returns its declaration.
std::string FunctionReader::copy_method(const clang::CXXMethodDecl& method, const std::string& type,
                                        std::string& definitions) {
  const auto* constructor = dyn_cast<clang::CXXConstructorDecl>(&method);
  std::vector<std::string> parameters, initialisers;
  for (const clang::ParmVarDecl* parameter : method.parameters()) {
    const std::string name = "__parameter_" + std::to_string(parameters.size());
    parameters.push_back(names_.type(parameter->getType()) + " " + name);
    if (parameter->hasDefaultArg()) throw Refusal("it has a local type with a default argument");
    bindings_[parameter] = {{.op = Op::global, .form = name, .is_place = true}};
  }
  const bool has_result = constructor == nullptr && !llvm::isa<clang::CXXConversionDecl>(method);
  const std::string result = has_result ? names_.type(method.getReturnType()) : "";
  const clang::RefQualifierKind reference = method.getRefQualifier();
  const std::string head =
      fmt::format("{}({}){}{}", constructor != nullptr ? type : names_.member(method),
                  join(parameters), method.isConst() ? " const" : "",
                  reference == clang::RQ_None     ? ""
                  : reference == clang::RQ_LValue ? "&"
                                                  : "&&");
  const bool is_explicit = clang::ExplicitSpecifier::getFromDecl(&method).isExplicit();
  const std::string start = method.isStatic() ? "static " : is_explicit ? "explicit " : "";
  if (method.isDefaulted()) return start + result + " " + head + " = default;\n";

  if (constructor != nullptr) {
    for (const clang::CXXCtorInitializer* each : constructor->inits()) {
      if (!each->isWritten()) continue;
      const clang::FieldDecl* field = each->getAnyMember();
      const std::string value = read_alone(each->getInit());
      initialisers.push_back((field != nullptr
                                  ? field->getNameAsString()
                                  : names_.plain_type(each->getTypeSourceInfo()->getType())) +
                             (value.starts_with('{') ? value : "(" + value + ")"));
    }
  }
  Statement body;
  const Expression value = read_body(body.parts);
  const std::string statements = print_alone(body);
  definitions += fmt::format(
      "inline {} __ktune_loops::{}::{}{}{} {{\n{}{}}}\n", has_result ? "auto" : "", type, head,
      has_result ? " -> " + result : "", initialisers.empty() ? "" : " : " + join(initialisers),
      statements, constructor != nullptr ? "" : "return " + print(value) + ";\n");
  return start + result + " " + head + ";\n";
}

/// For a place that has no room for statements.
std::string FunctionReader::read_alone(const clang::Expr* expression) {
  Statements needed;
  const std::string text = print(read_optional(expression, needed));
  if (!needed.empty()) throw Refusal("it has the initialiser " + spelling_of(expression));
  return text;
}

}  // namespace ktune::detail::frontend::host
