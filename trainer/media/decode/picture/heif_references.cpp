#include "trainer/media/decode/picture/heif_references.h"

#include "trainer/media/decode/container/boxes.h"
#include "trainer/media/decode/container/byte_order.h"

namespace reelsmith {
namespace {

constexpr size_t boxHeaderBytes = 8;
/// A full box has its version and flags before its content.
constexpr int64_t versionBytes = 4;

std::string makeBox(std::string_view type, std::string_view payload) {
    std::string box;
    for (const unsigned shift : {24U, 16U, 8U, 0U})
        box += static_cast<char>((boxHeaderBytes + payload.size()) >> shift);
    return box.append(type).append(payload);
}

/// A reference is the ID of an item, a count in 2 bytes, and that many IDs of its targets.
std::string keepTarget(const std::string& reference, size_t idBytes, uint64_t target) {
    for (size_t at = idBytes + 2; at + idBytes <= reference.size(); at += idBytes) {
        if (bigEndian(reference, at, idBytes) == target)
            return reference.substr(0, idBytes) + '\0' + '\1' + reference.substr(at, idBytes);
    }
    return reference;
}

}  // namespace

void simplifyHeifReferences(const LocalFile& file, std::string& bytes) {
    auto meta = findBox(file, {.end = std::ssize(bytes)}, "meta");
    if (!meta) return;
    meta->payload += versionBytes;
    const auto pitm = findBox(file, *meta, "pitm");
    const auto iref = findBox(file, *meta, "iref");
    if (!pitm || !iref || iref->end > std::ssize(bytes)) return;
    const auto idBytesIn = [&](const Mp4Box& box) -> size_t {
        return bigEndian(bytes, box.payload, 1) == 0 ? 2 : 4;
    };
    const uint64_t primary = bigEndian(bytes, pitm->payload + versionBytes, idBytesIn(*pitm));

    std::string kept = bytes.substr(iref->payload, versionBytes);
    for (int64_t offset = iref->payload + versionBytes; offset < iref->end;) {
        const auto box = readBox(file, offset, iref->end);
        if (!box || box->end > iref->end) return;
        offset = box->end;
        if (box->type == "cdsc") continue;  // no metadata is read
        const std::string reference = bytes.substr(box->payload, box->end - box->payload);
        kept += makeBox(box->type,
                        box->type == "auxl" ? keepTarget(reference, idBytesIn(*iref), primary) : reference);
    }
    kept = makeBox("iref", kept);
    const auto room = static_cast<size_t>(iref->end - iref->start);
    if (kept.size() + boxHeaderBytes > room) return;
    kept += makeBox("free", std::string(room - kept.size() - boxHeaderBytes, '\0'));
    bytes.replace(iref->start, room, kept);
}

}  // namespace reelsmith
