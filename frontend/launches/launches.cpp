#include "frontend/launches/launches.hpp"

#include "base/text.hpp"
#include "frontend/launches/terms.hpp"
#include "frontend/launches/tiles.hpp"
#include "frontend/launches/users.hpp"

namespace ktune::detail::frontend {
namespace {

class SiteReader {
 public:
  SiteReader(const Parsed& parsed, const clang::FunctionDecl& kernel)
      : parsed_(parsed), context_(parsed.compiler.getASTContext()), kernel_(kernel) {}

  LaunchReading run() {
    const clang::SourceManager& sources = context_.getSourceManager();
    reading_.kernel = source_place(sources, kernel_.getLocation());
    gather();
    tile_arguments_ = mark_tiles(kernel_, leaves_);
    for (const clang::CUDAKernelCallExpr* launch : launches_) {
      const clang::FunctionDecl* callee = launch->getDirectCallee();
      const LaunchSite site = read(*launch);
      if (callee == nullptr ? has_kernels_type(*launch) : is_the_kernel(*callee)) {
        reading_.sites.push_back(site);
      } else {
        add_sharer(site, callee == nullptr ? "" : qualified_name(*callee));
      }
    }
    find_users(parsed_, kernel_, leaves_);
    return std::move(reading_);
  }

 private:
  bool is_the_kernel(const clang::Decl& other) const {
    return other.getCanonicalDecl() == kernel_.getCanonicalDecl();
  }

  bool has_kernels_type(const clang::CallExpr& launch) const {
    const clang::QualType callee = launch.getCallee()->getType();
    return !reading_.mention.file.empty() && callee->isPointerType() &&
           context_.hasSameType(callee->getPointeeType(), kernel_.getType());
  }

  void gather() {
    std::set<const clang::Expr*> callees;
    const auto declaration = [](const clang::Decl& inner) {
      const auto* function = llvm::dyn_cast<clang::FunctionDecl>(&inner);
      return function == nullptr ||
             (!function->isTemplated() && !function->hasAttr<clang::CUDAGlobalAttr>());
    };
    const auto statement = [&](const clang::Stmt& inner) {
      const auto* use = llvm::dyn_cast<clang::DeclRefExpr>(&inner);
      if (use != nullptr && is_the_kernel(*use->getDecl()) && reading_.mention.file.empty()) {
        const SourcePlace place = source_place(context_.getSourceManager(), use->getLocation());
        if (!place.file.starts_with('<')) reading_.mention = place;
      }
      if (use != nullptr && use->getDecl()->getAsFunction() != nullptr && !callees.contains(use))
        calls_.emplace(use->getDecl()->getAsFunction()->getCanonicalDecl(), nullptr);
      const auto* call = llvm::dyn_cast<clang::CallExpr>(&inner);
      if (call != nullptr) callees.insert(call->getCallee()->IgnoreParenImpCasts());
      if (const auto* launch = llvm::dyn_cast<clang::CUDAKernelCallExpr>(&inner)) {
        if (launch->getConfig() != nullptr && launch->getConfig()->getNumArgs() >= 3)
          add_once(launches_, launch);
      } else if (call != nullptr && call->getDirectCallee() != nullptr &&
                 !llvm::isa<clang::CXXOperatorCallExpr>(call)) {
        calls_.emplace(call->getDirectCallee()->getCanonicalDecl(), call);
      }
      return true;
    };
    for (const clang::Decl* top : top_declarations(parsed_))
      walk(*top, {declaration, statement, {}, true});
  }

  LaunchSite read(const clang::CUDAKernelCallExpr& launch) {
    const clang::CallExpr& shape = *launch.getConfig();
    LaunchSite site{source_place(context_.getSourceManager(), launch.getBeginLoc()),
                    launch.getDirectCallee() != nullptr};
    for (unsigned axis = 0; axis < 3; ++axis) {
      site.grid[axis] = terms_.extent(*shape.getArg(0), axis);
      site.block[axis] = terms_.extent(*shape.getArg(1), axis);
    }
    site.shared = terms_.number(*shape.getArg(2));
    for (const clang::Expr* argument : launch.arguments())
      site.arguments.push_back(argument->getType()->isIntegerType() ? terms_.number(*argument)
                                                                    : Term());
    const auto* name =
        llvm::dyn_cast<clang::DeclRefExpr>(launch.getCallee()->IgnoreParenImpCasts());
    if (name != nullptr && site.is_direct)
      site.template_arguments = template_arguments(*launch.getDirectCallee(), *name);
    return site;
  }

  std::vector<TemplateArgument> template_arguments(const clang::FunctionDecl& callee,
                                                   const clang::DeclRefExpr& name) {
    if (callee.getPrimaryTemplate() == nullptr) return {};
    const clang::TemplateParameterList& parameters =
        *callee.getPrimaryTemplate()->getTemplateParameters();
    const llvm::ArrayRef<clang::TemplateArgumentLoc> written = name.template_arguments();
    if (parameters.hasParameterPack()) return {};
    std::vector<TemplateArgument> arguments;
    for (const clang::TemplateArgument& given : callee.getTemplateSpecializationArgs()->asArray()) {
      const auto position = static_cast<unsigned>(arguments.size());
      TemplateArgument& argument = arguments.emplace_back(
          TemplateArgument{.parameter = std::string(identifier_of(*parameters.getParam(position))),
                           .is_tile = tile_arguments_.contains(position)});
      llvm::raw_string_ostream text(argument.text);
      given.print(full_names(context_), text, true);
      if (position < written.size() && given.getKind() == clang::TemplateArgument::Integral &&
          written[position].getArgument().getKind() == clang::TemplateArgument::Expression &&
          given.getIntegralType()->isBuiltinType() && !given.getIntegralType()->isBooleanType())
        argument.term = terms_.number(*written[position].getSourceExpression());
    }
    return arguments;
  }

  void add_sharer(const LaunchSite& site, const std::string& kernel) {
    if (kernel == qualified_name(kernel_)) reading_.has_other_instances = true;
    std::set<std::size_t> inputs;
    for (const auto* terms : {&site.grid, &site.block}) {
      for (const Term& term : *terms) terms_.add_inputs(term, inputs);
    }
    terms_.add_inputs(site.shared, inputs);
    for (const Term& term : site.arguments) terms_.add_inputs(term, inputs);
    for (const TemplateArgument& argument : site.template_arguments)
      terms_.add_inputs(argument.term.value_or(Term()), inputs);
    for (const std::size_t leaf : inputs) add_once(leaves_[leaf].sharers, {kernel, site.place});
  }

  const Parsed& parsed_;
  const clang::ASTContext& context_;
  const clang::FunctionDecl& kernel_;
  LaunchReading reading_;
  Leaves leaves_{parsed_, reading_.leaves};
  HostCalls calls_;
  TermReader terms_{context_, leaves_, calls_};
  std::vector<const clang::CUDAKernelCallExpr*> launches_;
  std::set<unsigned> tile_arguments_;
};

}  // namespace

LaunchReading read_launches(const Parsed& parsed, const clang::FunctionDecl& kernel) {
  return SiteReader(parsed, kernel).run();
}

}  // namespace ktune::detail::frontend
