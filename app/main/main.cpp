#include <QApplication>
#include <QCommandLineParser>

#include "app/main_window.h"
#include "widgets/qt_text.h"
#include "widgets/theme.h"

int main(int argc, char** argv) {
    QApplication application(argc, argv);
    QApplication::setApplicationName("reelsmith-studio");
    QApplication::setApplicationDisplayName("Reelsmith");
    QApplication::setApplicationVersion(REELSMITH_VERSION);

    QCommandLineParser parser;
    parser.setApplicationDescription("Edit, launch and watch the training of video models.");
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addPositionalArgument("path", "A config or a run folder to open", "[CONFIG | DIR]");
    parser.process(application);

    reelsmith::theme::apply(application);
    reelsmith::MainWindow window;
    window.show();
    if (!parser.positionalArguments().isEmpty())
        window.open(reelsmith::toPath(parser.positionalArguments().front()));
    return QApplication::exec();
}
