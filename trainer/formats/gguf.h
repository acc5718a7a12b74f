#pragma once

// GGUF files are not read, only recognised, so that they can be refused as what they are.

#include "trainer/base/io/files.h"

namespace reelsmith {

/// What follows "FILE is" in a refusal.
inline constexpr std::string_view ggufRefusal =
    "a GGUF file, a format for quantised inference that Reelsmith does not read; use the safetensors or "
    "PyTorch weights that it was made from, and train.frozen_precision if memory is short";

/// By a file's first bytes.
bool looksLikeGguf(std::string_view start);

/// For a file whose content is not at hand.
bool hasGgufName(const std::string& name);

/// Throws BadInput if `path` is a GGUF file, or a folder that has one.
void expectNoGguf(const fs::path& path);

}  // namespace reelsmith
