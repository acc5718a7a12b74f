#include "app/core/engine_call.h"

#include <sys/prctl.h>

#include <QProcess>

#include <csignal>

#include "trainer/base/io/new_folder.h"
#include "trainer/jobs/host/launch.h"
#include "widgets/common/qt_text.h"

namespace reelsmith {
namespace {

constexpr int pollMilliseconds = 50;

QString linesAfter(const QString& prefix, const QString& text) {
    QStringList found;
    for (const QString& line : text.split('\n')) {
        if (line.startsWith(prefix)) found << line.mid(prefix.size());
    }
    return found.join('\n');
}

[[noreturn]] void fail(const QString& reason) {
    throw std::runtime_error(reason.toStdString());
}

}  // namespace

QString runEngine(const TextList& arguments, const std::stop_token& stop) {
    QStringList args;
    for (const std::string& argument : arguments) args << toQt(argument);
    QProcess engine;
    engine.setProcessChannelMode(QProcess::MergedChannels);
    // Otherwise it would keep writing hidden files after a crash of the studio.
    engine.setChildProcessModifier([] { ::prctl(PR_SET_PDEATHSIG, SIGKILL); });
    engine.start(pathToQt(enginePath()), args);
    if (!engine.waitForStarted(-1))
        fail(QProcess::tr("cannot start %1: %2").arg(pathToQt(enginePath()), engine.errorString()));
    while (engine.state() != QProcess::NotRunning) {
        if (stop.stop_requested()) engine.kill();
        engine.waitForFinished(pollMilliseconds);
    }
    if (stop.stop_requested()) fail(QProcess::tr("cancelled"));
    const QString output = QString::fromUtf8(engine.readAll()).trimmed();
    if (engine.exitStatus() == QProcess::NormalExit && engine.exitCode() == 0)
        return linesAfter("warning: ", output);
    if (const QString error = linesAfter("error: ", output); !error.isEmpty()) fail(error);
    fail(QProcess::tr("the engine died, perhaps for want of memory. Its last words: %1")
             .arg(output.section('\n', -1)));
}

// The engine writes inside our temporary folder, since it cannot clean up if it is killed.
QString runEngineInto(const fs::path& folder, const TextList& arguments, const std::stop_token& stop,
                      const std::function<void(const fs::path&)>& addTo) {
    QString warnings;
    publishNewFolder(folder, [&](const fs::path& partial) {
        const fs::path output = partial / ".output";
        TextList args = arguments;
        args.insert(args.end(), {"--out", output});
        warnings = runEngine(args, stop);
        for (const fs::path& part : std::vector<fs::path>(fs::directory_iterator(output), {}))
            fs::rename(part, partial / part.filename());
        fs::remove(output);
        if (addTo) addTo(partial);
    });
    return warnings;
}

}  // namespace reelsmith
