#include "trainer/formats/torch/torch_file.h"

#include <algorithm>

#include "trainer/formats/io/byte_reader.h"
#include "trainer/formats/torch/state_dict.h"
#include "trainer/formats/torch/torch_metadata.h"
#include "trainer/formats/torch/zip_directory.h"

namespace reelsmith {
namespace {

using Kind = PickleValue::Kind;

[[noreturn]] void rejectBigEndian() {
    throw BadInput("it was saved on a big-endian machine");
}

ByteRange extentOf(std::string_view part, std::string_view file) {
    return {part.data() - file.data(), std::ssize(part)};
}

std::string_view storedBytes(const ZipMember& member) {
    if (!member.isStored) throw BadInput("it has been compressed or encrypted since torch.save wrote it");
    return member.bytes;
}

/// Skips the magic number, the protocol version and sys_info.
void skipLegacyPreamble(ByteReader& reader) {
    constexpr std::string_view magicNumber = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    const Pickle magic(reader.rest());
    if (magic.root().kind != Kind::BigInteger || magic.root().text != magicNumber)
        throw BadInput("it is a pickle, but not one that torch.save wrote");
    reader.take(magic.length());
    reader.take(Pickle(reader.rest()).length());
    const Pickle sysInfo(reader.rest());
    for (const auto& [key, value] : sysInfo.root().pairs) {
        if (key->isText("little_endian") && value->integer == 0) rejectBigEndian();
    }
    reader.take(sysInfo.length());
}

/// A storage's length is in elements, so even one that is not wanted must have a known type to be skipped.
std::map<std::string_view, const PickleValue*> storageClasses(const Pickle& content) {
    std::map<std::string_view, const PickleValue*> classes;
    for (const PickleValue& value : content.values()) {
        if (value.kind != Kind::Persistent) continue;
        const PickleValue& id = *value.arguments;
        if (id[0].isText("storage")) classes.emplace(storageKey(id), &id[1]);
    }
    return classes;
}

template <typename Members>
auto findPickle(const Members& members) {
    const auto pickle = std::ranges::find_if(members, [](const auto& member) {
        return member.first.ends_with("/data.pkl") && std::ranges::count(member.first, '/') == 1;
    });
    if (pickle == members.end()) throw BadInput("it is a zip archive, but not one that torch.save wrote");
    return pickle;
}

}  // namespace

TensorIndex indexTorchZip(std::string_view file) {
    const auto members = listZip(file);
    const auto pickle = findPickle(members);
    const std::string folder(pickle->first.substr(0, pickle->first.find('/') + 1));
    if (members.contains(folder + "constants.pkl"))
        throw BadInput("it is a TorchScript program; save the model's state_dict() instead");
    const auto order = members.find(folder + "byteorder");
    if (order != members.end() && storedBytes(order->second) != "little") rejectBigEndian();

    const std::string dataFolder = folder + "data/";
    Storages storages;
    for (const auto& [name, member] : members) {
        if (name.starts_with(dataFolder))
            storages[name.substr(dataFolder.size())] = extentOf(storedBytes(member), file);
    }
    return indexStateDict(Pickle(storedBytes(pickle->second)).root(), storages);
}

TensorIndex indexTorchLegacy(std::string_view file) {
    ByteReader reader(file);
    skipLegacyPreamble(reader);
    const Pickle content(reader.rest());
    reader.take(content.length());
    const Pickle keys(reader.rest());
    reader.take(keys.length());

    const auto classes = storageClasses(content);
    Storages storages;
    for (const PickleValue* key : keys.root().asSequence()) {
        const auto found = classes.find(key->asText());
        if (found == classes.end()) throw BadInput("it lists a storage that nothing refers to");
        const auto count = reader.read<uint64_t>();
        if (count > file.size()) throwTruncated();
        storages[found->first] = extentOf(reader.take(count * storageType(*found->second).bytes), file);
    }
    return indexStateDict(content.root(), storages);
}

std::map<std::string, std::string> torchMetadata(std::string_view file) {
    if (file.starts_with("PK")) {
        const auto members = listZip(file);
        return metadataOfCheckpoint(Pickle(storedBytes(findPickle(members)->second)).root());
    }
    ByteReader reader(file);
    skipLegacyPreamble(reader);
    return metadataOfCheckpoint(Pickle(reader.rest()).root());
}

}  // namespace reelsmith
