#pragma once

#include "trainer/config/schema.h"

namespace reelsmith {

/// Every recipe's settings as Markdown: the text of docs/settings.md.
std::string referencePage(const Catalog& catalog);

}  // namespace reelsmith
