#include <QApplication>

#include "tests/support/testing.h"
#include "widgets/theme/theme.h"

int main(int argc, char** argv) {
    if (qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) qputenv("QT_QPA_PLATFORM", "offscreen");
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    QApplication application(argc, argv);
    reelsmith::theme::apply(reelsmith::theme::Mode::Dark);
    return reelsmith::testing::runNamedTest(argc, argv);
}
