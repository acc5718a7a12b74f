// Settings that are lists of paths, through the commands that read and store them.

#include "tests/support/mock_hub.h"
#include "tests/support/video_runs.h"
#include "trainer/hub/download_queue.h"
#include "trainer/jobs/queue/enqueue.h"
#include "trainer/jobs/scripts/job_script.h"
#include "trainer/models/io/model_files.h"
#include "trainer/run/checkpoint/branch.h"
#include "trainer/run/settings/saved_config.h"

namespace tst_path_lists_oracle {

using namespace reelsmith;
using namespace reelsmith::testing;

class TestPathLists : public QObject {
    Q_OBJECT

    Scratch scratch_;

    Config withImages(const std::string& yaml) const {
        return loadConfig(
            recipeCatalog(),
            scratch_.write("job.yaml",
                           "recipe: flow\nmodel: {path: .}\ndata: {path: .}\npreview:\n  images: " + yaml));
    }

    std::string writeLora(const fs::path& name) const {
        writeWeights(scratch_ / name, {{"head.head.diff_b", at::ones({16})}});
        return scratch_ / name;
    }

private Q_SLOTS:
    void pathsAreResolved() {
        const std::string here = scratch_.path().string() + "/";
        const auto images = [&](const std::string& yaml) { return withImages(yaml).list("preview.images"); };
        QCOMPARE(images("a, b.png"), TextList{here + "a, b.png"});
        QCOMPARE(images("' '"), TextList());
        const Config config = withImages("[x/../a.png, ~/b.png, /c.png]");
        const TextList expected{here + "a.png", resolvePath("~/b.png", "/"), "/c.png"};
        QCOMPARE(config.list("preview.images"), expected);
        QCOMPARE(loadConfig(recipeCatalog(), scratch_.write("sub/saved.yaml", config.toYaml()))
                     .list("preview.images"),
                 expected);
        QCOMPARE(onFixture("wan", "wan", {"preview.loras=[a, hf://b/c]"}).list("preview.loras"),
                 (TextList{fs::current_path() / "a", "hf://b/c"}));
    }

    void faultyItemsAreNamed() {
        scratch_.write("a.png", "");
        const auto refusal = [&](const std::string& yaml) {
            return complaint([&] { withImages(yaml).checkPathsExist(); });
        };
        VERIFY_CONTAINS(refusal("[a.png, b.png]"),
                        "preview.images: " + (scratch_ / "b.png").string() + " does not exist");
        VERIFY_CONTAINS(refusal("[a.png, '']"), "item 2 is empty");
        VERIFY_CONTAINS(refusal(R"(["a\0.png"])"), "is not a path");
        VERIFY_CONTAINS(refusal("a.png, a.png"), "several paths go in brackets");
        VERIFY_CONTAINS(refusalOf(onFixture("wan", "wan", {"preview.images=hf://a/b/c.png"})),
                        "no hf:// address");
    }

    void sweepsAndJobScriptsTakeEachPath() {
        const auto swept =
            expandSweep(withImages("[]"), {"preview.images", "a.png, [b.png, x/c.png]", "/base"});
        QCOMPARE(swept.at(0).list("preview.images"), TextList{"/base/a.png"});
        QCOMPARE(swept.at(1).list("preview.images"), (TextList{"/base/b.png", "/base/x/c.png"}));
        QCOMPARE(swept.at(1).name(), "job-images-b.png-c.png");

        JobSpec spec;
        spec.paths.add("/base/x=/cluster");
        const auto script = jobScript(swept.at(1), RunFolder("/runs/a"), "/bin/true", spec);
        for (const char* path : {"/base/b.png", "/cluster/c.png"})
            VERIFY_CONTAINS(script.text, "need_path preview.images " + shellQuote(path));
        QVERIFY(script.text.find("/base/x") == std::string::npos);
        const auto isMissing = [](const std::string& warning) {
            return warning.find("does not exist") != std::string::npos;
        };
        QCOMPARE(std::ranges::count_if(script.warnings, isMissing), 1);
    }

    void lorasOnTheHubArePlanned() {
        const MockHub hub;
        const fs::path file = writeLora("published/fast.safetensors");
        hub.publishFolder("acme/loras", file.parent_path());
        const Config config = onFixture("wan", "wan", {"preview.loras=hf://acme/loras/fast.safetensors"});
        Log log;
        DownloadQueue downloads(log);
        planDownloads(config, downloads);
        QCOMPARE(downloads.bytes(), static_cast<int64_t>(fs::file_size(file)));
        QVERIFY(makeRecipe(config, log) != nullptr);
    }

    void aRunOutlivesTheFilesOfItsPreviews() {
        const std::string lora = writeLora("old/private.safetensors");
        const RunFolder run = trained(
            onFixture("wan", "wan", {"preview.loras=" + lora, "preview.lora_strengths=2"}), scratch_ / "run");
        fs::rename(scratch_ / "old", scratch_ / "new");
        VERIFY_CONTAINS(engine({"sample", run.root(), "--out", scratch_ / "sample"}).err,
                        "preview.loras: " + lora + " does not exist");
        QCOMPARE(
            engine({"export", run.root(), "--out", scratch_ / "merged", "--set", "export.merge=true"}).status,
            0);
        QCOMPARE(engine({"export", run.root(), "--out", scratch_ / "lora"}).status, 0);
        for (const auto& note : safetensorsMetadata(scratch_ / "lora/comfyui_lora.safetensors"))
            QVERIFY2(note.second.find("private") == std::string::npos, note.first.c_str());

        const auto branchedWith = [&](const std::string& file) {
            const Outcome located = engine({"locate", run.root(), "--set", "preview.loras=" + file});
            if (located.status != 0) throw std::runtime_error(located.err);
            Log log;
            return loadSavedConfig(recipeCatalog(), branchRun(recipeCatalog(), run, "2", {}, log).root())
                .list("preview.loras");
        };
        const std::string moved = scratch_ / "new/private.safetensors";
        QCOMPARE(branchedWith(moved), TextList{moved});
        QCOMPARE(branchedWith(writeLora("other.safetensors")), TextList{lora});
    }
};

REGISTER_TEST(TestPathLists)

}  // namespace tst_path_lists_oracle

#include "tst_path_lists_oracle.moc"
