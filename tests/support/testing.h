#pragma once

#include <QTemporaryDir>
#include <QTest>

#include <functional>
#include <memory>
#include <set>

#include "trainer/base/errors.h"
#include "trainer/config/config.h"

namespace reelsmith::testing {

inline constexpr int patience = 120'000;  // ms

using Factory = std::unique_ptr<QObject> (*)();
bool registerTest(const char* file, Factory factory) noexcept;

template <typename Test>
std::unique_ptr<QObject> create() {
    return std::make_unique<Test>();
}

/// Runs the class in tst_NAME.cpp for the command line "NAME [Qt Test options]".
int runNamedTest(int argc, char** argv);

/// A folder that lasts as long as this object.
class Scratch {
public:
    fs::path path() const { return fs::canonical(folder_.path().toStdString()); }
    fs::path operator/(const fs::path& name) const { return path() / name; }
    fs::path write(const fs::path& name, std::string_view content) const;

private:
    QTemporaryDir folder_;
};

/// Of its files and folders.
std::set<std::string> namesIn(const fs::path& folder);

fs::path inSource(const fs::path& relative);

/// The demo, cut down to a fraction of a second a step, with `overrides` on top.
TextList quickDemoSettings(const TextList& overrides = {});
Config quickDemo(const TextList& overrides = {});

/// The message of the BadInput that `work` throws, or "nothing thrown".
std::string complaint(const std::function<void()>& work);

struct Outcome {
    int status;
    std::string out;
    std::string err;
};
Outcome runProgram(const fs::path& program, const TextList& arguments, const fs::path& folder = {});

/// Runs the ffmpeg command, which makes and reads files independently of the code under test.
/// `file` takes the place of the word FILE among the options, or else follows them.
std::string ffmpeg(const std::string& options, const fs::path& file);

}  // namespace reelsmith::testing

/// Without this, a failed QCOMPARE shows a std::string as <null>.
template <>
inline char* QTest::toString<std::string>(const std::string& t) {
    return qstrdup(t.c_str());
}

#define REGISTER_TEST(Class)                        \
    [[maybe_unused]] static const bool registered = \
        reelsmith::testing::registerTest(__FILE__, reelsmith::testing::create<Class>);

#define VERIFY_CONTAINS(text, part)                                                  \
    do {                                                                             \
        const std::string& whole_ = (text);                                          \
        QVERIFY2(whole_.find(part) != std::string::npos, ("in: " + whole_).c_str()); \
    } while (false)
