#pragma once

// For tests of the animatediff recipe on the models of tests/oracle/motion.py.

#include "tests/support/oracle.h"
#include "trainer/config/loader.h"
#include "trainer/recipes/catalog/catalog.h"

namespace reelsmith::testing {

/// The setting that points `key` at one of those files.
inline std::string motionFile(const std::string& key, const std::string& name) {
    return fmt::format("model.{}={}", key, (fixture("motion") / name).string());
}

/// The recipe's defaults on the base "sd1", for clips of 3×32×32, with `overrides` on top.
inline Config motionConfig(const TextList& overrides) {
    const Scratch scratch;
    TextList settings{motionFile("path", "sd1"),
                      "data.path=demo://falling-shapes",
                      "data.frames=3",
                      "data.width=32",
                      "data.height=32",
                      "preview.steps=3",
                      "devices=cpu"};
    settings.insert(settings.end(), overrides.begin(), overrides.end());
    return loadConfig(recipeCatalog(), scratch.write("job.yaml", "version: 1\nrecipe: animatediff\n"),
                      settings);
}

}  // namespace reelsmith::testing
