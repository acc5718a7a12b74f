#pragma once

#include "tests/support/testing.h"
#include "trainer/base/json.h"
#include "trainer/config/loader.h"
#include "trainer/dataset/demo/demo_clips.h"
#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::testing {

/// Copies of the first few demo dancers, with these of their controls.
inline fs::path copyDancers(const fs::path& folder, int count,
                            const TextList& controls = {"dwpose", "hamer", "smpl"}) {
    TextList kinds = controls;
    kinds.emplace_back("video");
    for (const std::string& kind : kinds) {
        fs::create_directories(folder / kind);
        for (int i = 0; i < count; ++i)
            fs::copy(demoClips("demo://other-dancers") / kind /
                         fmt::format("{:04}.{}", i, kind == "dwpose" ? "json" : "mp4"),
                     folder / kind);
    }
    return folder;
}

/// One person in `root`/img/`person`, from the first frames of a demo dancer, with skeletons and hands.
/// Returns its line for a list.
inline std::string makeAlbum(const fs::path& root, const std::string& person, int pictures) {
    const fs::path dancers = demoClips("demo://other-dancers");
    for (const auto& [from, to] : {std::pair{"video", "img"}, {"hamer", "hamer_img"}}) {
        fs::create_directories(root / to / person);
        fs::copy(dancers / from / "0000.mp4", root / "source.tmp", fs::copy_options::overwrite_existing);
        ffmpeg(fmt::format("-i {} -frames:v {} -start_number 0", (root / "source.tmp").string(), pictures),
               root / to / person / "%d.png");
    }
    fs::remove(root / "source.tmp");
    fs::create_directories(root / "dwpose_json" / person);
    const nlohmann::json poses = nlohmann::json::parse(readText(dancers / "dwpose/0000.json"));
    std::string line = (root / "img" / person).string();
    for (int i = 0; i < pictures; ++i) {
        writeAtomically(root / "dwpose_json" / person / fmt::format("{}.json", i), poses.at(i).dump());
        line += fmt::format(",{}.png", i);
    }
    return line + "\n";
}

/// The pose demo, cut down to a fraction of a second a step, with `overrides` on top.
inline TextList quickPoseSettings(const TextList& overrides = {}) {
    TextList all{"devices=cpu",        "data.path=demo://other-dancers",
                 "validation.path=",   "data.width=32",
                 "data.height=32",     "train.steps=2",
                 "train.batch_size=2", "optimizer.warmup_steps=0",
                 "preview.every=0",    "preview.steps=2",
                 "preview.clips=1",    "preview.frames=3"};
    all.insert(all.end(), overrides.begin(), overrides.end());
    return all;
}

inline Config quickPose(const TextList& overrides = {}) {
    return loadConfig(recipeCatalog(), inSource("configs/demo/pose.yaml"), quickPoseSettings(overrides));
}

}  // namespace reelsmith::testing
