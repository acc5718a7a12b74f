#include <QApplication>
#include <QCommandLineParser>

#include "app/core/preferences.h"
#include "app/window/main_window.h"
#include "app/window/page_stack.h"
#include "widgets/common/qt_text.h"
#include "widgets/theme/theme.h"

namespace {

bool hasDisplay() {
    return std::ranges::any_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"},
                               [](const char* name) { return !qEnvironmentVariableIsEmpty(name); });
}

int runWindow(const QCommandLineParser& parser) {
    using namespace reelsmith;
    MainWindow window;
    window.show();
    const auto showPage = [&] {
        if (parser.isSet("page"))
            window.session()->navigator()->show(
                static_cast<Page>(PageStack::names().indexOf(parser.value("page"))));
    };
    showPage();
    const QStringList paths = parser.positionalArguments();
    paths.isEmpty() ? window.reattach(showPage) : window.open(toPath(paths.front()), showPage);
    return QApplication::exec();
}

}  // namespace

int main(int argc, char** argv) {
    using namespace reelsmith;
    // Qt aborts without a display, even for --help.
    const bool isHeadless =
        !hasDisplay() && std::find(argv, argv + argc, std::string_view("-platform")) == argv + argc;
    if (isHeadless) qputenv("QT_QPA_PLATFORM", "offscreen");
    QApplication application(argc, argv);
    QApplication::setDesktopFileName("reelsmith-studio");
    QApplication::setApplicationName("reelsmith-studio");
    QApplication::setApplicationDisplayName("Reelsmith");
    QApplication::setApplicationVersion(REELSMITH_VERSION ", LibTorch " LIBTORCH_VERSION);

    QCommandLineParser parser;
    parser.setApplicationDescription("Edit, launch and watch the training of video models.");
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addPositionalArgument("path", "A config, a dataset or a run folder to open", "[CONFIG | DIR]");
    const QStringList themes{"dark", "light"};
    parser.addOption({"theme", "For this start only: " + themes.join(" or "), "NAME",
                      preferences::value("theme", "dark").toString()});
    parser.addOption({"page", "The page to show first: " + PageStack::names().join(", "), "NAME"});
    parser.process(application);
    for (const auto& [option, choices] : {std::pair{"theme", themes}, {"page", PageStack::names()}}) {
        if (!parser.isSet(option) || choices.contains(parser.value(option))) continue;
        fmt::print(stderr, "error: --{} must be one of {}\n", option, choices.join(", ").toStdString());
        return static_cast<int>(ExitCode::BadInput);
    }
    if (isHeadless) {
        fmt::print(stderr, "error: there is no display; `reelsmith train CONFIG` trains in the terminal\n");
        return static_cast<int>(ExitCode::BadInput);
    }

    theme::apply(parser.value("theme") == "light" ? theme::Mode::Light : theme::Mode::Dark);
    const int status = runWindow(parser);
    if (!AsyncTask::waitForAll()) std::_Exit(status);  // a read is stuck on a disk that does not respond
    return status;
}
