#include "frontend/survey.hpp"

#include "base/text.hpp"
#include "frontend/launches/writes.hpp"

namespace ktune::detail::frontend {
namespace {

using llvm::dyn_cast;

constexpr int deepest_extent = 4;

/// What is written for a grid or a block, without the conversions to it.
const clang::Expr& as_written(const clang::Expr& argument) {
  const clang::Expr* inner = argument.IgnoreImplicit()->IgnoreParens();
  if (const auto* cast = dyn_cast<clang::CXXFunctionalCastExpr>(inner))
    return as_written(*cast->getSubExpr());
  const auto* made = dyn_cast<clang::CXXConstructExpr>(inner);
  return made != nullptr && made->getNumArgs() == 1 ? as_written(*made->getArg(0)) : *inner;
}

/// The local variable that the expression names, if nothing but reads follow its declaration.
const clang::VarDecl* unchanged_variable(const clang::Expr& expression) {
  const auto* use = dyn_cast<clang::DeclRefExpr>(&expression);
  const auto* variable = use == nullptr ? nullptr : dyn_cast<clang::VarDecl>(use->getDecl());
  if (variable == nullptr || !variable->hasInit() || llvm::isa<clang::ParmVarDecl>(variable))
    return nullptr;
  return writes_to(*variable).empty() ? variable : nullptr;
}

/// 0 if it is not a constant, or made of variables that keep one.
std::uint32_t steady_count(const clang::Expr& written, const clang::ASTContext& context,
                           int depth) {
  const clang::Expr& expression = *written.IgnoreParenCasts();
  if (const std::uint32_t count = count_of(&written, context); count != 0 || depth > deepest_extent)
    return count;
  if (const clang::VarDecl* variable = unchanged_variable(expression))
    return steady_count(*variable->getInit(), context, depth + 1);
  const auto* operation = dyn_cast<clang::BinaryOperator>(&expression);
  if (operation == nullptr) return 0;
  const std::uint32_t a = steady_count(*operation->getLHS(), context, depth + 1);
  const std::uint32_t b = steady_count(*operation->getRHS(), context, depth + 1);
  if (b == 0) return 0;
  return operation->getOpcode() == clang::BO_Mul   ? a * b
         : operation->getOpcode() == clang::BO_Div ? a / b
                                                   : 0;
}

std::array<std::uint32_t, 3> constant_extent(const clang::Expr& argument,
                                             const clang::ASTContext& context, int depth = 0) {
  const clang::Expr& extent = as_written(argument);
  std::array<std::uint32_t, 3> sizes{1, 1, 1};
  if (const auto* made = dyn_cast<clang::CXXConstructExpr>(&extent)) {
    for (unsigned axis = 0; axis < std::min(made->getNumArgs(), 3U); ++axis)
      sizes[axis] = steady_count(*made->getArg(axis), context, 0);
  } else if (extent.getType()->isRecordType()) {
    const clang::VarDecl* variable = depth > deepest_extent ? nullptr : unchanged_variable(extent);
    if (variable != nullptr) return constant_extent(*variable->getInit(), context, depth + 1);
    sizes[0] = 0;
  } else {
    sizes[0] = steady_count(extent, context, 0);
  }
  return contains(sizes, 0U) ? std::array<std::uint32_t, 3>() : sizes;
}

SourceLaunch read_launch(const clang::CUDAKernelCallExpr& call, const clang::ASTContext& context) {
  const clang::PresumedLoc at = context.getSourceManager().getPresumedLoc(call.getBeginLoc());
  const clang::CallExpr& shape = *call.getConfig();
  const auto text_of = [&](unsigned index) {
    return index < shape.getNumArgs() ? written_text(context, shape.getArg(index)->getSourceRange())
                                      : "";
  };
  SourceLaunch launch{at.getFilename(), at.getLine(), text_of(0), text_of(1), text_of(2)};
  if (shape.getNumArgs() > 1) launch.constant_block = constant_extent(*shape.getArg(1), context);
  return launch;
}

}  // namespace

Launches survey(const Parsed& parsed) {
  const clang::ASTContext& context = parsed.compiler.getASTContext();
  const clang::SourceManager& sources = context.getSourceManager();
  Trace& trace = parsed.trace;
  Launches launches;
  const auto note_host_code = [&](const std::string& line, const char* what) {
    if (trace.host_code.empty()) trace.host_code = line + what;
  };
  const auto declaration = [&](const clang::Decl& inner) {
    if (const auto* assembly = dyn_cast<clang::FileScopeAsmDecl>(&inner))
      trace.assembly.push_back(assembly_text(assembly->getAsmString()));
    const auto* function = dyn_cast<clang::FunctionDecl>(&inner);
    if (function == nullptr) return true;
    const bool is_entry = is_kernel(*function, parsed.request.unit.language);
    trace.has_kernels = trace.has_kernels || is_entry;
    if (is_entry || is_marked<clang::CUDADeviceAttr>(*function) ||
        !function->doesThisDeclarationHaveABody())
      return false;
    if (is_marked<clang::CUDAHostAttr>(*function))
      note_host_code(line_of(sources, function->getLocation()), " has a __host__ function");
    const Span span = span_of(*function);
    for (const Trace::Fault& fault : trace.errors) {
      if (span.contains(fault.place) && !function->isConstexpr())
        note_host_code(fault.line, " has host code");
    }
    return true;
  };
  const auto statement = [&](const clang::Stmt& inner) {
    const auto* call = dyn_cast<clang::CUDAKernelCallExpr>(&inner);
    if (call == nullptr) return true;
    note_host_code(line_of(sources, call->getBeginLoc()), " launches a kernel");
    if (const clang::FunctionDecl* kernel = call->getDirectCallee())
      launches.emplace(kernel->getCanonicalDecl(), read_launch(*call, context));
    return true;
  };
  const Visitor visitor{declaration, statement, {}, true};
  for (const clang::Decl* top : top_declarations(parsed)) walk(*top, visitor);
  return launches;
}

std::vector<std::string> files_in_assembly(std::vector<std::string> texts) {
  std::vector<std::string> files;
  while (!texts.empty()) {
    const std::string text = std::move(texts.back());
    texts.pop_back();
    const std::string lower = lower_case(text);
    for (const std::string_view directive : {".incbin", ".include"}) {
      for (std::size_t at = 0; (at = lower.find(directive, at)) != std::string::npos;) {
        const std::size_t open = text.find_first_not_of(" \t", at += directive.size());
        const bool is_literal = open != std::string::npos && text[open] == '"';
        const std::string name =
            is_literal ? text.substr(open + 1, text.find('"', open + 1) - open - 1) : "";
        if (contains(files, name)) continue;
        files.push_back(name);
        if (directive != ".include" || !name.starts_with('/')) continue;
        if (std::optional<FileContents> more = try_read_file(name))
          texts.push_back(std::move(more->bytes));
      }
    }
  }
  return files;
}

}  // namespace ktune::detail::frontend
