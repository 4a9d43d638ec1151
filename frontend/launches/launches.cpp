#include "frontend/launches/launches.hpp"

#include "base/text.hpp"
#include "frontend/launches/exports.hpp"
#include "frontend/launches/other_uses.hpp"
#include "frontend/launches/terms.hpp"
#include "frontend/launches/tiles.hpp"
#include "frontend/launches/users.hpp"
#include "frontend/launches/written_launch.hpp"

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
    for (const WrittenLaunch& launch : launches_) {
      const clang::FunctionDecl* callee = launch.callee();
      const LaunchSite site = read(launch);
      if (callee == nullptr ? has_kernels_type(launch) : is_the_kernel(*callee))
        reading_.sites.push_back(site);
      // A pointer may be to other kernels as well.
      if (callee == nullptr || !is_the_kernel(*callee)) {
        const Sharer sharer =
            callee == nullptr ? Sharer{{}, site.place}
                              : Sharer{qualified_name(*callee), site.place, instances_of(*callee)};
        for (const std::size_t leaf : site.inputs) add_once(leaves_[leaf].sharers, sharer);
      }
    }
    reading_.has_other_instances = instances_of(kernel_) > 1;
    find_users(parsed_, kernel_, leaves_);
    std::erase_if(host_.functions, [this](const clang::FunctionDecl* each) {
      return (is_marked<clang::CUDADeviceAttr>(*each) || each->isConstexpr()) &&
             !llvm::isa<clang::CXXConstructorDecl>(each) && !each->isOverloadedOperator() &&
             !host_.calls.by_callee.contains(each->getCanonicalDecl());
    });
    find_other_uses(parsed_, host_, terms_, leaves_);
    find_exports(parsed_, host_, terms_, leaves_);
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      std::set<std::size_t> inputs;
      terms_.add_inputs(Term::leaf(leaf), inputs);
      inputs.erase(leaf);
      leaves_[leaf].inputs.assign(inputs.begin(), inputs.end());
    }
    return std::move(reading_);
  }

 private:
  bool is_the_kernel(const clang::Decl& other) const {
    return other.getCanonicalDecl() == kernel_.getCanonicalDecl();
  }

  bool has_kernels_type(const WrittenLaunch& launch) const {
    const clang::QualType callee = launch.kernel->getType();
    return !reading_.mention.file.empty() && callee->isPointerType() &&
           context_.hasSameType(callee->getPointeeType(), kernel_.getType());
  }

  void note_this(const clang::FunctionDecl& method) {
    walk(method, {.statement = [&](const clang::Stmt& inner) {
           if (const auto* self = llvm::dyn_cast<clang::CXXThisExpr>(&inner))
             host_.calls.functions_of_this.emplace(self, &method);
           return true;
         }});
  }

  void gather() {
    std::set<const clang::Expr*> callees;
    const auto declaration = [&](const clang::Decl& inner) {
      const auto* function = llvm::dyn_cast<clang::FunctionDecl>(&inner);
      if (function == nullptr) return true;
      if (function->isTemplated() || function->hasAttr<clang::CUDAGlobalAttr>() ||
          (is_marked<clang::CUDADeviceAttr>(*function) &&
           !is_marked<clang::CUDAHostAttr>(*function)))
        return false;
      if (function->doesThisDeclarationHaveABody()) add_once(host_.functions, function);
      if (llvm::isa<clang::CXXMethodDecl>(function)) note_this(*function);
      host_.calls.has_main = host_.calls.has_main || function->isMain();
      return true;
    };
    const auto statement = [&](const clang::Stmt& inner) {
      const auto* use = llvm::dyn_cast<clang::DeclRefExpr>(&inner);
      if (use != nullptr && is_the_kernel(*use->getDecl()) && reading_.mention.file.empty()) {
        const SourcePlace place = source_place(context_.getSourceManager(), use->getLocation());
        if (!place.file.starts_with('<')) reading_.mention = place;
      }
      if (use != nullptr && use->getDecl()->getAsFunction() != nullptr && !callees.contains(use))
        host_.calls.by_callee.emplace(use->getDecl()->getAsFunction()->getCanonicalDecl(), nullptr);
      const auto* call = llvm::dyn_cast<clang::CallExpr>(&inner);
      if (call != nullptr) callees.insert(call->getCallee()->IgnoreParenImpCasts());
      if (const auto launch = call == nullptr ? std::nullopt : as_launch(*call)) {
        add_once(launches_, *launch);
      } else if (call != nullptr && call->getDirectCallee() != nullptr &&
                 !llvm::isa<clang::CXXOperatorCallExpr>(call)) {
        host_.calls.by_callee.emplace(call->getDirectCallee()->getCanonicalDecl(), call);
      }
      return true;
    };
    for (const clang::Decl* top : top_declarations(parsed_))
      walk(*top, {declaration, statement, {}, true});
  }

  LaunchSite read(const WrittenLaunch& launch) {
    LaunchSite site{source_place(context_.getSourceManager(), launch.call->getBeginLoc()),
                    launch.callee() != nullptr};
    for (unsigned axis = 0; axis < 3; ++axis) {
      site.grid[axis] = terms_.extent(*launch.grid, axis);
      site.block[axis] = terms_.extent(*launch.block, axis);
    }
    site.shared = terms_.number(*launch.shared);
    if (llvm::isa<clang::CUDAKernelCallExpr>(launch.call)) {
      for (const clang::Expr* argument : launch.call->arguments())
        site.arguments.push_back(argument->getType()->isIntegerType() ? terms_.number(*argument)
                                                                      : Term());
    }
    if (site.is_direct)
      site.template_arguments = template_arguments(*launch.callee(), *launch.name());
    add_inputs(launch, site);
    site.is_shared =
        !site.is_direct || std::ranges::any_of(launches_, [&](const WrittenLaunch& other) {
          return other.call->getBeginLoc() == launch.call->getBeginLoc() &&
                 other.callee() != launch.callee();
        });
    for (const std::array<Term, 3>& extents : {site.grid, site.block, {site.shared}}) {
      for (const Term& each : extents) terms_.add_inputs(each, host_.launch_inputs);
    }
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

  void add_inputs(const WrittenLaunch& launch, LaunchSite& site) {
    std::set<std::size_t> all;
    for (const clang::Expr* part : {launch.grid, launch.block, launch.shared})
      terms_.add_inputs(*part, all);
    for (const TemplateArgument& argument : site.template_arguments)
      terms_.add_inputs(argument.term.value_or(Term()), all);
    for (unsigned i = 0; i < site.arguments.size(); ++i) {
      std::set<std::size_t> own;
      terms_.add_inputs(*launch.call->getArg(i), own);
      site.argument_inputs.emplace_back(own.begin(), own.end());
      all.merge(own);
    }
    site.inputs.assign(all.begin(), all.end());
  }

  const Parsed& parsed_;
  const clang::ASTContext& context_;
  const clang::FunctionDecl& kernel_;
  LaunchReading reading_;
  Leaves leaves_{parsed_, reading_.leaves};
  HostCode host_;
  TermReader terms_{context_, leaves_, host_.calls};
  std::vector<WrittenLaunch> launches_;
  std::set<unsigned> tile_arguments_;
};

}  // namespace

LaunchReading read_launches(const Parsed& parsed, const clang::FunctionDecl& kernel) {
  return SiteReader(parsed, kernel).run();
}

}  // namespace ktune::detail::frontend
