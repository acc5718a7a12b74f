#pragma once

#include <map>
#include <string_view>

namespace reelsmith {

struct ZipMember {
    std::string_view bytes;  ///< as stored in the archive
    bool isStored;           ///< neither compressed nor encrypted
};

/// The members of a zip or zip64 archive by name, as views of `archive`. Throws BadInput. Zip libraries hide
/// a member's offset, which is needed to read one tensor out of a storage.
std::map<std::string_view, ZipMember> listZip(std::string_view archive);

}  // namespace reelsmith
