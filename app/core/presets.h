#pragma once

#include <QList>

#include "trainer/base/io/files.h"
#include "trainer/config/schema.h"

namespace reelsmith {

/// A shipped config. Its first two lines are comments: a title, and what it does.
struct Preset {
    fs::path file;
    QString title;
    QString summary;
    std::string text;
    bool isDemo = false;
    const Schema* schema = nullptr;  ///< in the catalog
};

/// The demos, then each recipe's presets, both in the order of the catalog. The first is the Start page's
/// demo.
const QList<Preset>& presets();
/// The template for a new config when the user has not picked one: for clips, or for prompts.
const Preset& defaultPreset(bool forPrompts = false);

}  // namespace reelsmith
