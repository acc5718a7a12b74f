#include "tests/support/testing.h"

#include <QProcess>

#include <fstream>
#include <map>

#include "trainer/base/text/strings.h"
#include "trainer/config/loader.h"
#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::testing {
namespace {

std::map<std::string, Factory>& registry() {
    static std::map<std::string, Factory> tests;
    return tests;
}

}  // namespace

bool registerTest(const char* file, Factory factory) noexcept {
    return registry().emplace(fs::path(file).stem().string().substr(std::strlen("tst_")), factory).second;
}

int runNamedTest(int argc, char** argv) {
    if (argc < 2 || !registry().contains(argv[1])) {
        for (const auto& test : registry()) fmt::print(stderr, "{} {}\n", argv[0], test.first);
        return 2;
    }
    const Scratch home;  // keeps the tests out of the user's cache and settings
    qputenv("XDG_CACHE_HOME", (home / "cache").c_str());
    qputenv("XDG_CONFIG_HOME", (home / "config").c_str());
    qputenv("XDG_STATE_HOME", (home / "state").c_str());
    return QTest::qExec(registry().at(argv[1])().get(), argc - 1, argv + 1);
}

fs::path Scratch::write(const fs::path& name, std::string_view content) const {
    fs::path file = path() / name;
    fs::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << content;
    return file;
}

std::set<std::string> namesIn(const fs::path& folder) {
    std::set<std::string> names;
    for (const fs::path& file : fs::directory_iterator(folder)) names.insert(file.filename());
    return names;
}

fs::path inSource(const fs::path& relative) {
    return fs::canonical(REELSMITH_SOURCE) / relative;
}

TextList quickDemoSettings(const TextList& overrides) {
    TextList settings{
        "devices=cpu",     "train.steps=6",   "train.batch_size=2", "data.frames=4",
        "preview.every=0", "preview.steps=2", "checkpoint.every=0", "preview.prompts=[one, two]"};
    settings.insert(settings.end(), overrides.begin(), overrides.end());
    return settings;
}

Config quickDemo(const TextList& overrides) {
    return loadConfig(recipeCatalog(), inSource("configs/demo/text2video.yaml"),
                      quickDemoSettings(overrides));
}

std::string complaint(const std::function<void()>& work) {
    try {
        work();
    } catch (const BadInput& error) {
        return error.what();
    }
    return "nothing thrown";
}

Outcome runProgram(const fs::path& program, const TextList& arguments, const fs::path& folder) {
    QStringList words;
    for (const auto& argument : arguments) words << QString::fromStdString(argument);
    QProcess process;
    process.setWorkingDirectory(QString::fromStdString(folder.string()));
    process.start(QString::fromStdString(program.string()), words);
    process.closeWriteChannel();
    const bool exited = process.waitForFinished(240'000) && process.exitStatus() == QProcess::NormalExit;
    return {exited ? process.exitCode() : -1, process.readAllStandardOutput().toStdString(),
            process.readAllStandardError().toStdString()};
}

std::string ffmpeg(const std::string& options, const fs::path& file) {
    TextList arguments = split("-v error -y " + options, ' ');
    const auto placeholder = std::ranges::find(arguments, "FILE");
    *(placeholder == arguments.end() ? arguments.emplace(arguments.end()) : placeholder) = file.string();
    const Outcome outcome = runProgram("ffmpeg", arguments, file.parent_path());
    if (outcome.status != 0) throw std::runtime_error("ffmpeg failed: " + outcome.err);
    return outcome.out;
}

}  // namespace reelsmith::testing
