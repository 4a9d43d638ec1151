#pragma once

#include "frontend/tree.hpp"

namespace ktune::detail::frontend {

/// In CUDA only the name of its typedef tells a texture object from an integer.
bool is_texture(clang::QualType type);
/// Whether its layout is that of a scalar or a vector.
bool is_number(clang::QualType type, const clang::ASTContext& context);

/// Describes the types of one kernel, and adds them to its layouts.
class TypeReader {
 public:
  TypeReader(const Parsed& parsed, Signature& kernel) : parsed_(parsed), kernel_(kernel) {}

  void read_parameters(const clang::FunctionDecl& function);
  void add_variable(const clang::VarDecl& variable);
  /// Whether a type so far is from a library that lays it out otherwise than the host's.
  bool has_foreign_layout() const { return has_foreign_layout_; }

 private:
  std::uint32_t index_of(clang::QualType type);
  std::uint32_t add_unknown(std::string name);
  void read_record(const clang::RecordDecl& record, Layout& layout);
  bool is_unknown(clang::QualType start) const;
  bool is_damaged(const clang::RecordDecl& record) const;

  const Parsed& parsed_;
  Signature& kernel_;
  /// By the canonical type, and whether it was written with a texture object in it.
  std::map<std::pair<const clang::Type*, bool>, std::uint32_t> known_;
  bool has_foreign_layout_ = false;
};

}  // namespace ktune::detail::frontend
