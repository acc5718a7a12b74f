#include "trainer/cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

constexpr auto eraseLine = "\r\033[K";

int terminalColumns() {
    winsize size{};
    return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

bool canDrawBar() {
    const char* terminal = std::getenv("TERM");
    return ::isatty(STDERR_FILENO) == 1 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

std::string progressBar(const Progress& progress, int columns) {
    std::string text = fmt::format("{}/{}", progress.step, progress.totalSteps);
    if (progress.loss) text += fmt::format("  loss {:.4f}", *progress.loss);
    if (progress.secondsLeft && progress.state < RunState::Stopped)
        text += fmt::format("  {} left", formatDuration(*progress.secondsLeft));
    if (progress.state != RunState::Training) text += fmt::format("  {}", stateName(progress.state));

    constexpr int64_t widestText = 54;  // keeps the bar's width steady as the text changes
    const int64_t width = std::min<int64_t>(columns - 2 - std::max(widestText, std::ssize(text)), 40);
    if (width < 5) return text.substr(0, std::max(columns - 1, 0));
    std::string bar;
    for (int64_t cell = 0; cell < width; ++cell)
        bar += cell < progress.step * width / progress.totalSteps ? "█" : "░";
    return bar + " " + text;
}

Console::Console()
    : isTerminal_(canDrawBar()),
      log_([this](Log::Level level, const std::string& message) { print(level, message); }) {}

Console::~Console() {
    if (!bar_.empty()) std::cerr << '\n';
}

void Console::show(const Progress& progress) {
    if (!isTerminal_) return;
    bar_ = progressBar(progress, terminalColumns());
    std::cerr << eraseLine + bar_;
}

void Console::print(Log::Level level, const std::string& message) {
    if (isTerminal_ && level == Log::Level::Progress) return;
    std::cerr << fmt::format("{}{}{}\n{}", bar_.empty() ? "" : eraseLine, Log::prefix(level), message, bar_);
}

}  // namespace reelsmith
