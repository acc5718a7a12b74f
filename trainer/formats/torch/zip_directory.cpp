#include "trainer/formats/torch/zip_directory.h"

#include <algorithm>

#include "trainer/formats/io/byte_reader.h"

// The records are those of PKWARE's APPNOTE.TXT.

namespace reelsmith {
namespace {

constexpr uint64_t inZip64Field = 0xFFFFFFFF;

void expectSignature(ByteReader& reader, std::string_view signature) {
    if (reader.take(signature.size()) != signature) throw BadInput("its zip directory is damaged");
}

struct Directory {
    uint64_t members;
    uint64_t start;
};

Directory findDirectory(std::string_view archive) {
    constexpr size_t endRecordBytes = 22;
    constexpr size_t maxCommentBytes = 0xFFFF;
    constexpr size_t locatorBytes = 20;
    if (archive.size() < endRecordBytes) throwTruncated();
    const size_t tail = archive.size() - std::min(archive.size(), endRecordBytes + maxCommentBytes);
    const size_t found = archive.substr(tail).rfind("PK\5\6", archive.size() - tail - endRecordBytes);
    if (found == std::string_view::npos) throwTruncated();
    const size_t end = tail + found;

    if (end >= locatorBytes && archive.substr(end - locatorBytes).starts_with("PK\6\7")) {
        ByteReader record(archive, ByteReader(archive, end - locatorBytes + 8).read<uint64_t>());
        expectSignature(record, "PK\6\6");
        record.take(28);  // its size, versions and disks
        const auto members = record.read<uint64_t>();
        record.take(8);  // the directory's size
        return {members, record.read<uint64_t>()};
    }
    ByteReader record(archive, end + 10);
    const auto members = record.read<uint16_t>();
    record.take(4);  // the directory's size
    return {members, record.read<uint32_t>()};
}

ByteReader zip64Field(std::string_view extraFields) {
    for (ByteReader fields(extraFields); !fields.rest().empty();) {
        const auto kind = fields.read<uint16_t>();
        const std::string_view content = fields.take(fields.read<uint16_t>());
        if (kind == 1) return ByteReader(content);
    }
    throw BadInput("its zip directory is damaged");
}

/// The header before a member has extra fields of its own, which PyTorch uses to align the data.
std::string_view memberAt(std::string_view archive, uint64_t header, uint64_t size) {
    ByteReader reader(archive, header);
    expectSignature(reader, "PK\3\4");
    reader.take(22);  // what the directory also has
    const uint64_t nameBytes = reader.read<uint16_t>();
    reader.take(nameBytes + reader.read<uint16_t>());
    return reader.take(size);
}

std::pair<std::string_view, ZipMember> readEntry(std::string_view archive, ByteReader& directory) {
    expectSignature(directory, "PK\1\2");
    directory.take(4);  // versions
    const bool encrypted = (directory.read<uint16_t>() & 1U) != 0;
    const bool compressed = directory.read<uint16_t>() != 0;
    directory.take(8);  // date and CRC
    uint64_t storedSize = directory.read<uint32_t>();
    uint64_t fullSize = directory.read<uint32_t>();
    const auto nameBytes = directory.read<uint16_t>();
    const auto extraBytes = directory.read<uint16_t>();
    const auto commentBytes = directory.read<uint16_t>();
    directory.take(8);  // disk and attributes
    uint64_t header = directory.read<uint32_t>();
    const std::string_view name = directory.take(nameBytes);
    const std::string_view extraFields = directory.take(extraBytes);
    directory.take(commentBytes);

    if (std::max({fullSize, storedSize, header}) == inZip64Field) {
        ByteReader wide = zip64Field(extraFields);
        for (uint64_t* value : {&fullSize, &storedSize, &header}) {
            if (*value == inZip64Field) *value = wide.read<uint64_t>();
        }
    }
    return {name, {memberAt(archive, header, storedSize), !encrypted && !compressed}};
}

}  // namespace

std::map<std::string_view, ZipMember> listZip(std::string_view archive) {
    const auto [count, start] = findDirectory(archive);
    ByteReader directory(archive, start);
    std::map<std::string_view, ZipMember> members;
    for (uint64_t i = 0; i < count; ++i) {
        if (!members.insert(readEntry(archive, directory)).second)
            throw BadInput("its zip directory lists a name twice");
    }
    return members;
}

}  // namespace reelsmith
