#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/usage/usage.hpp"

namespace ktune::cli {
namespace {

/// The rows of the table of variables in docs/command.md.
constexpr std::string_view environment_rows =
#include "environment.inc"
    ;

constexpr const char* man_start = R"(.TH KTUNE 1 "" "ktune )" KTUNE_VERSION R"(" "User Commands"
.nh
.ad l
.SH NAME
ktune \- compile, cache and tune CUDA, HIP, OpenCL and host kernels
.SH SYNOPSIS
\fBktune\fR \fICOMMAND\fR [\fIOPTIONS\fR]
.br
\fBktune \-\-version\fR
.SH DESCRIPTION
ktune compiles kernels, keeps the binaries in a cache, finds each kernel's fastest configuration on
each device, and ships both in one file, a bundle.
Results go to standard output; progress, warnings and errors go to standard error.
.PP
A \fIPATH\fR is a source, a \fBktune.toml\fR, a T1 file, a capture, or a folder to search.
Building or tuning one, or loading a bundle, runs its code.
.PP
Every command takes these options:
)";

constexpr const char* man_end = R"(.SH EXAMPLES
.nf
ktune init kernels/
ktune build kernels/ \-\-all\-devices \-\-tune
ktune cache export app.ktune
.fi
.SH SEE ALSO
The whole manual is installed in \fIshare/doc/ktune\fR, and starts at \fIREADME.md\fR.
)";

/// A line of text, with `code` in bold.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  bool in_code = false;
  for (const char letter : text) {
    if (letter == '`') {
      in_code = !in_code;
      line += in_code ? "\\fB" : "\\fR";
    } else {
      line += letter == '\\'  ? "\\e"
              : letter == '-' ? "\\-"
              : letter == '~' ? "\\(ti"
                              : std::string{letter};
    }
  }
  return line + '\n';
}

std::string tagged(std::string_view tag, std::string_view text) {
  return ".TP\n" + roff(tag) + roff(text);
}

std::string roff_options(const Options& options) {
  std::string text;
  for (const Option& option : options) {
    text += tagged(fmt::format("`{}` {}", detail::join(option.spellings(), "`, `"), option.value),
                   option.help + (option.repeats ? " May be repeated." : ""));
  }
  return text;
}

/// Leaves the words of each [words](address).
std::string without_links(std::string text) {
  for (std::size_t middle = 0; (middle = text.find("](")) != std::string::npos;) {
    text.erase(middle, text.find(')', middle) + 1 - middle);
    text.erase(text.rfind('[', middle), 1);
  }
  return text;
}

}  // namespace

std::string man_page(const std::vector<Command>& commands) {
  std::string page = man_start + roff_options(common_options()) + ".SH COMMANDS\n";
  for (const Command& command : commands) {
    page += ".SS " + roff(detail::trim("ktune " + command.name + " " + command.operands));
    page += roff(command.summary) + roff_options(command.options);
  }
  page += ".SH EXIT STATUS\n";
  for (std::size_t status = 0; status < std::size(exit_meanings); ++status)
    page += tagged(fmt::format("`{}`", status), exit_meanings[status]);
  page += ".SH ENVIRONMENT\nAn option overrides a variable.\n";
  for (const std::string& row : detail::split(environment_rows, '\n')) {
    const std::vector<std::string> cells = detail::split(without_links(row), '|');
    page += tagged(cells.at(0), cells.at(1));
  }
  return page + man_end;
}

}  // namespace ktune::cli
