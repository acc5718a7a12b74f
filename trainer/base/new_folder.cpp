#include "trainer/base/new_folder.h"

#include "trainer/base/errors.h"

namespace reelsmith {
namespace {

[[noreturn]] void refuseInUse(const fs::path& folder) {
    throw BadInput("{} is in use; name a new or empty folder", folder.string());
}

}  // namespace

void expectUnused(const fs::path& folder) {
    if (fs::exists(folder) && (!fs::is_directory(folder) || !fs::is_empty(folder))) refuseInUse(folder);
}

void publishNewFolder(const fs::path& folder, const std::function<void(const fs::path&)>& fill) {
    expectUnused(folder);
    try {
        if (!publishFolder(folder, fill)) refuseInUse(folder);
    } catch (const fs::filesystem_error& error) {  // whose own message names the hidden folder
        throw std::system_error(error.code(), "cannot write " + folder.string());
    }
}

}  // namespace reelsmith
