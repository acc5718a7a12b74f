#include "trainer/jobs/scripts/script_parts.h"

#include <algorithm>
#include <regex>

#include "trainer/base/text/printable.h"
#include "trainer/base/text/strings.h"
#include "trainer/jobs/scripts/job_script.h"

namespace reelsmith {
namespace {

/// Control codes are spelt out: a terminal that shows the script would obey them, and sbatch refuses a DOS
/// line break even in quotes. A line feed must stay, as a command's output loses it.
std::string literal(const std::string& text) {
    if (printableLines(text) == text) return shellQuote(text);
    std::string word;
    for (const unsigned char byte : shellQuote(text)) {
        const bool isPlain = byte == '\n' || (byte >= ' ' && byte <= '~');
        word += isPlain ? std::string(1, static_cast<char>(byte))
                        : fmt::format(R"sh('"$(printf '\{:03o}')"')sh", byte);
    }
    return word;
}

/// `command` and the quoted `text`, after a directive that keeps shellcheck from warning about that text.
std::string asText(const std::string& command, const std::string& text) {
    const bool plain = std::ranges::all_of(text, [](unsigned char letter) {
        return letter >= ' ' && letter <= '~' &&
               std::string_view("$`\\'").find(static_cast<char>(letter)) == std::string_view::npos;
    });
    return (plain ? "" : "# shellcheck disable=SC1003,SC1011,SC1078,SC1079,SC1112,SC2016,SC2026\n") +
           command + literal(text) + "\n";
}

/// Not under `set -e`, which would reach into sourced files and yet miss a failure before `&&`.
std::string setUp(const TextList& lines) {
    if (lines.empty()) return "";
    const std::regex unfinished(R"(^(#.*)?$|(\\|&&|\||\{|;;|\b(then|else|do|in))$)");
    std::string text = R"sh(
need_success() { [ "$1" -eq 0 ] || refuse "set-up line $2 failed"; }
set +e
)sh";
    for (size_t i = 0; i < lines.size(); ++i) {
        text += lines[i] + "\n";
        if (!std::regex_search(trimmed(lines[i]), unfinished))
            text += fmt::format("need_success $? {}\n", i + 1);
    }
    return text + "set -e\n";
}

}  // namespace

std::string preparation(const ResolvedJob& job) {
    std::string text = R"sh(
say() { printf 'reelsmith job: %s\n' "$1" >&2; }
refuse() { say "$1" && exit 2; }
need_path() { [ -e "$2" ] || refuse "$1: $2 does not exist on $(uname -n)"; }
need_program() {
  case $1 in
    */*) [ -f "$1" ] && [ -x "$1" ] ;;
    *) command -v "$1" >/dev/null ;;
  esac || refuse "there is no program $1 on $(uname -n)"
}

)sh";
    text += asText("engine=", job.engine) + asText("run_folder=", job.runFolder);
    text += R"sh(run_folder=${1:-$run_folder}
case $run_folder in /*) ;; *) run_folder=$PWD/$run_folder ;; esac
)sh";
    text += setUp(job.spec.setup);
    text += "\nengine=${REELSMITH:-$engine}\nneed_program \"$engine\"\n";
    for (const auto& [key, path] : job.inputs) text += asText("need_path " + key + " ", path);
    return text;
}

// The quoted delimiter stops the shell from expanding anything in the config, and no text of the user's
// can end the document early, since toYaml() keeps each value on the line of its key or dash.
std::string configWriting(const ResolvedJob& job, std::string_view name) {
    return fmt::format(R"sh(
config=$run_folder/{}
mkdir -p "$run_folder" || refuse "cannot make the run folder $run_folder"
cat >"$config" <<'REELSMITH_CONFIG' || refuse "cannot write to the run folder $run_folder"
{}REELSMITH_CONFIG
)sh",
                       name, job.config.toYaml());
}

}  // namespace reelsmith
