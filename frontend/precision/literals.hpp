#pragma once

#include "frontend/precision/format.hpp"
#include "frontend/precision/review.hpp"

namespace ktune::detail::frontend {

/// Judges each constant expression of the type double, which a narrower precision may not hold.
/// Where the right value can be told, the expression is replaced. Otherwise it is an error.
class LiteralReview {
 public:
  LiteralReview(const Parsed& parsed, const Rendering& rendering, const Spelling& spelling,
                Review& review)
      : parsed_(parsed),
        context_(parsed.compiler.getASTContext()),
        sources_(parsed.compiler.getSourceManager()),
        rendering_(rendering),
        spelling_(spelling),
        format_(spelling.precision()),
        review_(review) {}

  /// Returns whether it was a constant, so that its parts need no look.
  bool visit(const Site& site);
  /// Clang drops some statements that have errors. This looks at the literals that were in those.
  void visit_unread(const clang::Decl& declaration);
  void finish();

 private:
  struct Constant {
    double exact;
    double narrow;  ///< What the expression gives if only its spelling changes.
  };
  /// One text may be reached several times, as a macro's argument or in a template.
  struct Use {
    Origin origin;
    std::string text;  ///< Empty if it is right as it is.
    const clang::Expr* expression;
    std::optional<double> lost;  ///< Its value, if it would be wrong without the new text.
    bool is_generic = false;     ///< The text suits any instance of a template.
  };

  std::optional<Constant> constant_of(const clang::Expr* expression);
  std::optional<Constant> evaluate(const clang::Expr& expression);
  std::optional<Constant> evaluate(const clang::BinaryOperator& operation);
  bool is_converted(const clang::FloatingLiteral& literal) const;
  bool is_integer_operand(const clang::Expr& operand) const;

  /// Empty if it is right as it is, and nothing if no text is right.
  std::optional<std::string> text_for(const Site& site, const Constant& constant);
  std::optional<std::string> text_beside(const Site& site, const Constant& constant);
  std::string narrow_text(double value) const;

  std::optional<Origin> origin_of(const clang::Expr& expression) const;
  /// Returns whether a template's parameter, which may be dbl, bears on the constant.
  bool write_for_any_instance(const Site& site, const Constant& constant);
  void keep_wide_intrinsic(const clang::Stmt& call);
  void leave(const clang::Stmt& statement);
  void refuse_value(clang::SourceLocation at, double value);

  const Parsed& parsed_;
  const clang::ASTContext& context_;
  const clang::SourceManager& sources_;
  const Rendering& rendering_;
  const Spelling& spelling_;
  NarrowFormat format_;
  Review& review_;
  /// The prologue declares dbl and its kin only for a source that names them.
  bool has_dbl_ = parsed_.request.prologue.find(" dbl") != std::string::npos;
  std::map<const clang::Expr*, std::optional<Constant>> constants_;
  std::set<Place> literals_seen_;
  std::vector<Use> uses_;
};

}  // namespace ktune::detail::frontend
