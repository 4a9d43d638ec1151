#include "frontend/parser.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <clang/Tooling/Tooling.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include "core/device/backend.hpp"
#include "frontend/recorder.hpp"

namespace ktune::detail::frontend {
namespace {

constexpr std::string_view system_folder = "/ktune-system/";
constexpr std::string_view prelude_path = "/ktune-system/.prelude";
/// It includes the prelude and the preamble, and is what a precompiled header is made of.
constexpr std::string_view start_path = "/ktune-unit/.start";
constexpr std::string_view start_text = "#include <.prelude>\n#include \".preamble\"\n";

/// One run of Clang.
struct Run {
  const InspectRequest& request;
  const Setup& setup;
  const std::map<std::string, std::string_view, std::less<>>& files;
  const Parser::Reader& read;
  Trace trace;
  std::string writes;  ///< A precompiled header.
  std::string loads;
  bool has_read = false;
  std::exception_ptr failure;
};

// NOLINTBEGIN(readability-identifier-naming): Clang's names.
class Consumer : public clang::ASTConsumer {
 public:
  Consumer(clang::CompilerInstance& compiler, Recorder& recorder, Run& run)
      : compiler_(compiler), recorder_(recorder), run_(run) {}

  bool HandleTopLevelDecl(clang::DeclGroupRef) override {
    return !recorder_.has_stopped() && run_.trace.cycle.empty();
  }

  void HandleTranslationUnit(clang::ASTContext&) override {
    if (recorder_.has_stopped()) return;
    try {
      recorder_.finish(compiler_.getSourceManager());
      run_.read({compiler_, run_.request, run_.trace, run_.files,
                 !run_.loads.empty() && !run_.trace.has_kernels});
      run_.has_read = true;
    } catch (...) {
      run_.failure = std::current_exception();  // Clang's own frames cannot be unwound.
    }
  }

 private:
  clang::CompilerInstance& compiler_;
  Recorder& recorder_;
  Run& run_;
};

template <class Base>
class Action : public Base {
 public:
  Action(Recorder& recorder, Run& run) : recorder_(recorder), run_(run) {}

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    compiler.getDiagnostics().setFatalsAsError(true);
    compiler.getPreprocessor().addPPCallbacks(recorder_.callbacks(compiler.getPreprocessor()));
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<Consumer>(compiler, recorder_, run_));
    consumers.push_back(Base::CreateASTConsumer(compiler, file));
    if (!consumers.back()) return nullptr;
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

 private:
  Recorder& recorder_;
  Run& run_;
};

class Factory : public clang::tooling::FrontendActionFactory {
 public:
  Factory(Recorder& recorder, Run& run) : recorder_(recorder), run_(run) {}

  std::unique_ptr<clang::FrontendAction> create() override {
    if (run_.writes.empty())
      return std::make_unique<Action<clang::SyntaxOnlyAction>>(recorder_, run_);
    return std::make_unique<Action<clang::GeneratePCHAction>>(recorder_, run_);
  }

  bool runInvocation(std::shared_ptr<clang::CompilerInvocation> invocation,
                     clang::FileManager* files,
                     std::shared_ptr<clang::PCHContainerOperations> containers,
                     clang::DiagnosticConsumer* diagnostics) override {
    clang::FrontendOptions& frontend = invocation->getFrontendOpts();
    // NVIDIA's headers declare what Clang would have built in for the other side.
    if (frontend.AuxTriple.starts_with("nvptx")) frontend.AuxTriple.clear();
    frontend.OutputFile = run_.writes;
    frontend.AllowPCMWithCompilerErrors = true;
    clang::PreprocessorOptions& preprocessor = invocation->getPreprocessorOpts();
    preprocessor.AllowPCHWithCompilerErrors = true;
    preprocessor.DisablePCHOrModuleValidation = clang::DisableValidationForModuleKind::PCH;
    preprocessor.ImplicitPCHInclude = run_.loads;
    if (run_.loads.empty() && run_.writes.empty()) preprocessor.Includes.emplace_back(start_path);
    return FrontendActionFactory::runInvocation(std::move(invocation), files, std::move(containers),
                                                diagnostics);
  }

 private:
  Recorder& recorder_;
  Run& run_;
};
// NOLINTEND(readability-identifier-naming)

std::vector<std::string> arguments_for(const Run& run) {
  // With spell checking, an unknown type would quietly become a known one of a similar name.
  std::vector<std::string> arguments{"clang",
                                     "-fsyntax-only",
                                     "-w",
                                     "-Wno-everything",
                                     "-ferror-limit=0",
                                     "-fno-spell-checking",
                                     "-fno-caret-diagnostics",
                                     "-Qunused-arguments",
                                     "--no-default-config",
                                     "-I",
                                     std::string(unit_folder)};
  const auto add = [&](std::initializer_list<std::string> more) {
    arguments.insert(arguments.end(), more);
  };
  arguments.insert(arguments.end(), run.setup.arguments.begin(), run.setup.arguments.end());
  if (run.request.unit.language == Language::cuda || run.request.unit.language == Language::hip)
    add({"-Xclang", "-fcuda-allow-variadic-functions"});
  for (const std::string& folder : run.request.unit.include_folders) add({"-I", folder});
  add({"-isystem", std::string(system_folder)});
  for (const std::string& folder : run.setup.folders) add({"-isystem", folder});
  add({std::string(run.writes.empty() ? source_path : start_path)});
  return arguments;
}

void execute(Run& run) {
  const auto memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto all =
      llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(llvm::vfs::getRealFileSystem());
  all->pushOverlay(memory);
  for (const auto& [path, text] : run.files)
    memory->addFile(path, 0, llvm::MemoryBuffer::getMemBuffer(text, path));
  const auto manager =
      llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions(), all);
  Recorder recorder(run.request, run.trace);
  Factory factory(recorder, run);
  clang::tooling::ToolInvocation invocation(arguments_for(run), &factory, manager.get(),
                                            std::make_shared<clang::PCHContainerOperations>());
  invocation.setDiagnosticConsumer(&recorder);
  invocation.run();
  if (run.failure) std::rethrow_exception(run.failure);
  // GCC goes on after this error, so with two includes in a cycle it would never end.
  if (!run.trace.cycle.empty()) {
    throw PluginFailure(KTUNE_ERROR_COMPILE, run.trace.cycle +
                                                 ": error: #include is nested more than 200 deep; "
                                                 "headers that include each other need guards");
  }
  if (!run.has_read && !recorder.has_stopped() && run.writes.empty() && run.loads.empty())
    throw Error("Clang cannot read the source: " + recorder.complaint());
}

/// Whether a file of some hundred megabytes can be written there.
bool has_room_at(const fs::path& file) {
  constexpr std::uintmax_t room = std::uintmax_t{1} << 30;
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  std::error_code unknown;
  return fs::space(file.parent_path(), unknown).available >= room && !unknown &&
         limit.rlim_cur >= room;
}

}  // namespace

const std::string* interned(std::string_view path) {
  static auto& paths = *new std::set<std::string, std::less<>>;
  const auto known = paths.find(path);
  return known != paths.end() ? &*known : &*paths.emplace(path).first;
}

Trace Parser::parse(const InspectRequest& request, const Setup& setup, const Rendering& rendering,
                    const std::string& tail, const Reader& read_preamble, const Reader& read) {
  const std::string source = rendering.rest.text() + tail;
  std::map<std::string, std::string_view, std::less<>> files{
      {std::string(start_path), start_text},
      {std::string(prelude_path), setup.prelude},
      {std::string(preamble_path), rendering.preamble.text()},
      {std::string(source_path), source}};
  for (const UnitFile& header : setup.headers)
    files.emplace(std::string(system_folder) + header.name, header.text);
  Writer key;
  key(setup, rendering.preamble.text(), request.stops_at_missing_header);
  for (const Macro& macro : request.macros) key(macro.name);
  for (std::size_t file = 1; file <= request.unit.headers.size(); ++file) {
    const UnitFile& header = request.unit.headers[file - 1];
    const auto changed = rendering.headers.find(file);
    const std::string& text =
        changed == rendering.headers.end() ? header.text : changed->second.text();
    files.emplace((fs::path(unit_folder) / header.name).lexically_normal(), text);
    if (rendering.preamble_headers.contains(file)) key(header.name, hash_bytes(text));
  }

  const Digest digest = hash_bytes(key.take());
  const bool is_again = std::exchange(last_key_, digest) == digest;
  if (!is_again || (precompiled_ && stamp_of_files(precompiled_->library_files) != stamp_))
    precompiled_.reset();
  const bool is_worth_it =
      !rendering.preamble.text().empty() && rendering.is_settled && (is_again || request.repeats);
  if (!precompiled_ && is_worth_it && has_room_at(precompiled_path_)) {
    std::error_code ignored;
    fs::remove(precompiled_path_, ignored);
    Run run{request, setup, files, read_preamble, {}, precompiled_path_};
    execute(run);
    if (!run.has_read && !run.trace.missing_header.empty()) return std::move(run.trace);
    if (run.has_read && exists(precompiled_path_)) {
      stamp_ = stamp_of_files(run.trace.library_files);
      precompiled_ = std::move(run.trace);
    }
  }
  if (precompiled_ && rendering.is_settled) {
    Run run{request, setup, files, read, *precompiled_, {}, precompiled_path_};
    execute(run);
    if (run.has_read || !run.trace.missing_header.empty()) return std::move(run.trace);
    precompiled_.reset();
  }
  Run run{request, setup, files, read};
  execute(run);
  return std::move(run.trace);
}

}  // namespace ktune::detail::frontend
