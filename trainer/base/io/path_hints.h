#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace reelsmith {

/// The likely cause of a path's not existing, and what to write instead: it is a Windows path, YAML has read
/// its backslashes as escapes, or it has a variable. Empty if there is none. The path may have been joined to
/// a folder: the part of an absolute path that exists is not judged.
std::string explainMissingPath(std::string_view asWritten);

/// `message`, followed by "; " and that explanation if `path` does not exist and has one.
std::string withPathHint(std::string message, const std::filesystem::path& path);

/// Why a folder should not be made at `path`, where it would get a name such as "$HOME" or "D:\runs". Empty
/// if the folder exists, or nothing speaks against it.
std::string misnamedFolderReason(const std::filesystem::path& path);
/// Throws BadInput with that reason, if there is one.
void expectWellNamedFolder(const std::filesystem::path& path);

}  // namespace reelsmith
