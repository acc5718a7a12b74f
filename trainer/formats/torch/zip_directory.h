#pragma once

#include <map>
#include <string_view>

namespace reelsmith {

struct ZipMember {
    std::string_view bytes;  ///< as they lie in the archive
    bool isStored;           ///< neither compressed nor encrypted
};

/// The members of a zip or zip64 archive by name, as views of `archive`. Throws BadInput.
/// Zip libraries hide where a member lies, which is what reading one tensor out of a storage needs.
std::map<std::string_view, ZipMember> listZip(std::string_view archive);

}  // namespace reelsmith
