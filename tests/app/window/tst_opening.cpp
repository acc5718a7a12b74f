#include <dlfcn.h>

#include <QAbstractButton>
#include <QAction>
#include <QMenu>
#include <QMessageBox>

#include <condition_variable>
#include <cstring>
#include <mutex>
#include <thread>

#include "app/core/preferences.h"
#include "app/pages/start/recent_card.h"
#include "app/window/import_dialog.h"
#include "app/window/page_stack.h"
#include "tests/support/studio.h"
#include "widgets/common/command_link.h"

namespace tst_opening {

using namespace reelsmith;
using namespace reelsmith::testing;

namespace {

constexpr const char* mountName = "slow-mount";

/// Stands in for a network mount. While one exists, it sees each call in this process to the functions that
/// are interposed below, if the path contains `mountName`.
class SlowMount {
public:
    enum class Health : uint8_t { Alive, Dead };

    /// Calls to a dead mount block, except on the GUI thread, so that a test fails instead of hanging.
    explicit SlowMount(Health health = Health::Alive) {
        const std::scoped_lock lock(mutex);
        state = {std::this_thread::get_id(), health};
    }
    ~SlowMount() {
        const std::scoped_lock lock(mutex);
        state = {};
        revived.notify_all();
    }
    Q_DISABLE_COPY_MOVE(SlowMount)

    struct State {
        std::thread::id guiThread;
        Health health;
        std::string guiThreadCalls;  ///< a line for each
        int workerCalls;
    };

    State seen() const {
        const std::scoped_lock lock(mutex);
        return state;
    }

    static void onCall(const char* function, const char* path) {
        if (path == nullptr || std::strstr(path, mountName) == nullptr) return;
        std::unique_lock lock(mutex);
        if (std::this_thread::get_id() == state.guiThread) {
            state.guiThreadCalls += fmt::format("{} {}\n", function, path);
            return;
        }
        ++state.workerCalls;
        revived.wait(lock, [] { return state.health == Health::Alive; });
    }

private:
    static inline std::mutex mutex;
    static inline std::condition_variable revived;
    static inline State state{};
};

template <typename Result, typename... Arguments>
Result callLibc(const char* function, const char* path, Arguments... arguments) {
    SlowMount::onCall(function, path);
    return reinterpret_cast<Result (*)(Arguments...)>(::dlsym(RTLD_NEXT, function))(arguments...);
}

}  // namespace

// The functions through which libstdc++, Qt, FFmpeg and our own code pass a path to the kernel. Each is given
// libc's symbol by a label, which avoids a clash with the declarations in libc's headers.
// clang-format off
int onOpen(const char* path, int flags, unsigned mode) __asm__("open");
int onOpen64(const char* path, int flags, unsigned mode) __asm__("open64");
int onOpenat(int folder, const char* path, int flags, unsigned mode) __asm__("openat");
void* onFopen(const char* path, const char* mode) __asm__("fopen");
void* onFopen64(const char* path, const char* mode) __asm__("fopen64");
void* onOpendir(const char* path) __asm__("opendir");
int onStat(const char* path, void* out) __asm__("stat");
int onStat64(const char* path, void* out) __asm__("stat64");
int onLstat(const char* path, void* out) __asm__("lstat");
int onLstat64(const char* path, void* out) __asm__("lstat64");
int onStatx(int folder, const char* path, int flags, unsigned mask, void* out) __asm__("statx");
int onStatvfs(const char* path, void* out) __asm__("statvfs");
int onAccess(const char* path, int mode) __asm__("access");
ssize_t onReadlink(const char* path, char* out, size_t size) __asm__("readlink");
char* onRealpath(const char* path, char* out) __asm__("realpath");
int onAddWatch(int watcher, const char* path, uint32_t mask) __asm__("inotify_add_watch");

int onOpen(const char* path, int flags, unsigned mode) { return callLibc<int>("open", path, path, flags, mode); }
int onOpen64(const char* path, int flags, unsigned mode) { return callLibc<int>("open64", path, path, flags, mode); }
int onOpenat(int folder, const char* path, int flags, unsigned mode) { return callLibc<int>("openat", path, folder, path, flags, mode); }
void* onFopen(const char* path, const char* mode) { return callLibc<void*>("fopen", path, path, mode); }
void* onFopen64(const char* path, const char* mode) { return callLibc<void*>("fopen64", path, path, mode); }
void* onOpendir(const char* path) { return callLibc<void*>("opendir", path, path); }
int onStat(const char* path, void* out) { return callLibc<int>("stat", path, path, out); }
int onStat64(const char* path, void* out) { return callLibc<int>("stat64", path, path, out); }
int onLstat(const char* path, void* out) { return callLibc<int>("lstat", path, path, out); }
int onLstat64(const char* path, void* out) { return callLibc<int>("lstat64", path, path, out); }
int onStatx(int folder, const char* path, int flags, unsigned mask, void* out) { return callLibc<int>("statx", path, folder, path, flags, mask, out); }
int onStatvfs(const char* path, void* out) { return callLibc<int>("statvfs", path, path, out); }
int onAccess(const char* path, int mode) { return callLibc<int>("access", path, path, mode); }
ssize_t onReadlink(const char* path, char* out, size_t size) { return callLibc<ssize_t>("readlink", path, path, out, size); }
// Before glibc 2.36, dlsym finds an old realpath that needs a buffer.
char* onRealpath(const char* path, char* out) { return out == nullptr ? callLibc<char*>("canonicalize_file_name", path, path) : callLibc<char*>("realpath", path, path, out); }
int onAddWatch(int watcher, const char* path, uint32_t mask) { return callLibc<int>("inotify_add_watch", path, watcher, path, mask); }
// clang-format on

namespace {

/// Lets the workers finish and deliver their results, and likewise the work that those results start.
void drainTasks() {
    for (int round = 0; round < 5; ++round) {
        if (!QTest::qWaitFor(&AsyncTask::waitForAll, patience)) throw std::logic_error("a worker is stuck");
        QTest::qWait(5);
    }
}

void visitEveryPage(Studio& studio) {
    for (const QString& name : PageStack::names()) {
        studio.click(name + "Page");
        drainTasks();
    }
    QEvent activation(QEvent::WindowActivate);
    QApplication::sendEvent(&studio.window, &activation);
    drainTasks();
}

}  // namespace

class TestOpening : public QObject {
    Q_OBJECT

    Scratch scratch_;
    fs::path mount_ = scratch_ / mountName;
    fs::path local_;  ///< a config that names nothing on the mount

private Q_SLOTS:
    void initTestCase() {
        fs::create_directory(mount_);
        fs::copy(quickDemo().text("model.path"), mount_ / "model", fs::copy_options::recursive);
        const TextList settings{"train.steps=1", "preview.every=1",
                                "model.path=" + (mount_ / "model").string()};
        fs::copy(trainQuickRun(mount_ / "run", settings).firstBatch(), mount_ / "clips");
        const std::string config = quickDemo({settings.back(), "data.path=" + (mount_ / "clips").string(),
                                              "output.path=" + mount_.string(), "train.steps=2 epochs"})
                                       .toYaml();
        scratch_.write(mount_ / "job.yaml", config);
        scratch_.write("remote-data.yaml", config);
        fs::copy(inSource("tests/inputs/animatediff.yaml"), mount_ / "theirs.yaml");
        local_ = writeQuickConfig(scratch_, {});
    }

    void init() { fs::remove(configFolder() / "studio.ini"); }
    void cleanup() { drainTasks(); }

    void theMountSeesCallsOnTheGuiThread() {
        const SlowMount mount;
        QVERIFY(fs::exists(mount_ / "run") && QFileInfo::exists((mount_ / "model").c_str()));
        readText(mount_ / "job.yaml");
        for (const char* name : {"/run\n", "/model\n", "/job.yaml\n"})
            VERIFY_CONTAINS(mount.seen().guiThreadCalls, name);
    }

    void noPageTouchesWhatIsOpenedOnTheGuiThread_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<Page>("page");
        QTest::newRow("a config") << "job.yaml" << Page::Configure;
        QTest::newRow("a run") << "run" << Page::Watch;
        QTest::newRow("a run's record") << "run/config.yaml" << Page::Watch;
        QTest::newRow("a dataset") << "clips" << Page::Data;
        QTest::newRow("an import") << "theirs.yaml" << Page::Configure;
    }

    // The second time, every page exists and reacts.
    void noPageTouchesWhatIsOpenedOnTheGuiThread() {
        QFETCH(QString, name);
        const SlowMount mount;
        {
            Studio studio;
            for (int time = 0; time < 2; ++time) {
                studio.drop(mount_ / name.toStdString());
                if (studio.window.findChild<ImportDialog*>() != nullptr) studio.click("openImport");
                QTEST(studio.find<PageStack>().current(), "page");
                visitEveryPage(studio);
            }
        }
        QCOMPARE(mount.seen().guiThreadCalls, std::string());
        QVERIFY(mount.seen().workerCalls > 0);
    }

    void rememberedPathsAreNotTouchedOnTheGuiThread() {
        preferences::addRecent(preferences::Recent::Configs, mount_ / "job.yaml");
        preferences::setValue("attached", (mount_ / "run").c_str());
        preferences::setValue("compare/ticked", QStringList{(mount_ / "run").c_str()});
        const SlowMount mount;
        Studio studio;
        studio.window.reattach();
        studio.waitForOpen();
        QCOMPARE(studio.run().root(), mount_ / "run");
        visitEveryPage(studio);

        studio.show(Page::Start);
        drainTasks();
        studio.find<RecentCard>("recentConfigs").findChild<CommandLink*>()->click();
        studio.waitForOpen();
        QCOMPARE(studio.window.session()->draft()->file(), mount_ / "job.yaml");
        QCOMPARE(mount.seen().guiThreadCalls, std::string());
    }

    void aDialogsChoiceIsNotTouchedOnTheGuiThread_data() {
        QTest::addColumn<QString>("action");
        QTest::addColumn<QString>("name");
        QTest::newRow("a config") << "openConfig" << "job.yaml";
        QTest::newRow("a run") << "openRun" << "run";
        QTest::newRow("a dataset") << "openData" << "clips";
        QTest::newRow("an import") << "importConfig" << "theirs.yaml";
    }

    // Counted from when Qt's dialog has gone, since that browses on the GUI thread.
    void aDialogsChoiceIsNotTouchedOnTheGuiThread() {
        QFETCH(QString, action);
        QFETCH(QString, name);
        std::optional<SlowMount> mount;
        const Studio studio;
        QTimer::singleShot(0, this, [&] {
            connect(QApplication::activeModalWidget(), &QObject::destroyed, this, [&] { mount.emplace(); });
        });
        answerFileDialog(mount_ / name.toStdString());
        studio.find<QAction>(action).trigger();
        drainTasks();
        QVERIFY(studio.window.findChild<QMessageBox*>() == nullptr);
        QCOMPARE(mount.value().seen().guiThreadCalls, std::string());
        QVERIFY(mount.value().seen().workerCalls > 0);
    }

    void anotherProgramsEditIsReloadedOffTheGuiThread() {
        const fs::path file = scratch_.write(mount_ / "edited.yaml", readText(mount_ / "job.yaml"));
        Studio studio;
        studio.open(file);
        drainTasks();
        scratch_.write(file, "# edited\n" + readText(file));
        const SlowMount mount;
        QEvent activation(QEvent::WindowActivate);
        QApplication::sendEvent(&studio.window, &activation);
        QTRY_VERIFY_WITH_TIMEOUT(studio.window.session()->draft()->text().starts_with("# edited"), patience);
        QCOMPARE(mount.seen().guiThreadCalls, std::string());
    }

    void reopeningTheEditedFileAndSavingKeepsTheEdit() {
        const fs::path file = scratch_.write("reopened.yaml", readText(local_));
        Studio studio;
        studio.open(file);
        ConfigDraft* draft = studio.window.session()->draft();
        draft->set("seed", "4321");
        QTimer answer;
        connect(&answer, &QTimer::timeout, this, [] {
            if (const auto* box = qobject_cast<QMessageBox*>(QApplication::activeModalWidget()))
                box->button(QMessageBox::Save)->click();
        });
        answer.start(10);
        studio.open(file);
        VERIFY_CONTAINS(readText(file), "seed: 4321");
        VERIFY_CONTAINS(draft->text(), "seed: 4321");
    }

    void aStuckOpenIsShownAndCanBeCancelledOrSuperseded() {
        Studio studio;
        const auto& label = studio.find<QLabel>("openingPath");
        {
            const SlowMount mount(SlowMount::Health::Dead);
            studio.window.open(mount_ / "run");
            QTRY_VERIFY_WITH_TIMEOUT(label.isVisible(), patience);
            QVERIFY(label.text().startsWith("Opening ") && label.text().contains("/run"));
            studio.click("cancelOpen");
            QVERIFY(!label.isVisible());

            studio.window.open(mount_ / "job.yaml");
            QTRY_VERIFY_WITH_TIMEOUT(label.isVisible() && mount.seen().workerCalls == 2, patience);
            studio.open(local_);
            QVERIFY(!label.isVisible());
        }
        drainTasks();
        QCOMPARE(studio.window.session()->draft()->file(), local_);
    }

    void aConfigWithDataOnADeadMountCanBeEditedAndLeft() {
        const SlowMount mount(SlowMount::Health::Dead);
        Studio studio;
        studio.open(scratch_ / "remote-data.yaml");
        ConfigDraft* draft = studio.window.session()->draft();
        QVERIFY(QTest::qWaitFor([&] { return mount.seen().workerCalls > 0; }, patience));
        for (int edit = 1; edit <= 40; ++edit) {
            draft->set("seed", std::to_string(edit));
            QTest::qWait(2);
        }
        QVERIFY2(mount.seen().workerCalls < 10, "edits leave threads stuck on the mount");
        draft->undoStack()->setIndex(0);
        studio.open(local_);
        QCOMPARE(draft->file(), local_);
        QCOMPARE(mount.seen().guiThreadCalls, std::string());
    }

    void aDeadRecentPathHoldsUpNeitherTheOthersNorTheDialog() {
        for (const fs::path& file : {local_, mount_ / "job.yaml"})
            preferences::addRecent(preferences::Recent::Configs, file);
        const SlowMount mount(SlowMount::Health::Dead);
        const Studio studio;
        const auto rows = [&] {
            return studio.find<RecentCard>("recentConfigs").findChildren<CommandLink*>();
        };
        QTRY_VERIFY_WITH_TIMEOUT(rows().size() == 2 && !rows().back()->note().isEmpty(), patience);

        QString start;
        QTimer::singleShot(0, this, [&] {
            auto* dialog = qobject_cast<QFileDialog*>(QApplication::activeModalWidget());
            start = dialog->directory().path();
            dialog->reject();
        });
        studio.click("browseConfigs");
        QCOMPARE(start, QDir::homePath());
    }

    void aSlowOpenDoesNotReplaceTheDraftBehindADialog() {
        Studio studio;
        QMessageBox dialog(&studio.window);
        studio.window.open(local_);
        dialog.open();
        drainTasks();
        QVERIFY(studio.window.session()->draft()->file().empty());
        dialog.accept();
        studio.waitForOpen();
        QCOMPARE(studio.window.session()->draft()->file(), local_);
    }

    void quittingDoesNotWaitForADeadMount() {
        const SlowMount mount(SlowMount::Health::Dead);
        {
            Studio studio;
            studio.window.open(mount_ / "run");
            QTRY_COMPARE_WITH_TIMEOUT(mount.seen().workerCalls, 1, patience);
            QVERIFY(studio.window.close());
        }
        QVERIFY(!AsyncTask::waitForAll());
    }
};

REGISTER_TEST(TestOpening)

}  // namespace tst_opening

#include "tst_opening.moc"
