#include "trainer/dataset/undecodable.h"

#include "trainer/base/io/local_file.h"
#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

bool startsWithNulBytes(const std::string& file) {
    try {
        const std::string start = LocalFile(file).bytes(0, int64_t{1} << 16U);
        return !isWideText(start) && start.find('\0') != std::string::npos;
    } catch (const BadInput&) {
        return false;
    }
}

std::string describeUndecodable(const std::vector<std::string>& files, const std::string& encoding) {
    const bool isOne = files.size() == 1;
    return fmt::format(
        "{}{} {} {}; set data.encoding to {} encoding, such as windows-1252 or gbk, or convert {} to UTF-8 "
        "on the "
        "studio's Data page",
        files.at(0),
        startsWithNulBytes(files[0]) ? " (which has NUL bytes, as unmarked UTF-16 and damaged files do)" : "",
        isOne ? "is" : fmt::format("and {} are", pluralize(std::ssize(files) - 1, "more file")),
        encoding.empty() ? "not UTF-8 text" : fmt::format("neither UTF-8 nor {} text", encoding),
        isOne ? "its" : "their", isOne ? "it" : "them");
}

}  // namespace

UndecodableFiles::UndecodableFiles(std::vector<std::string> files, const std::string& encoding)
    : BadInput("{}", describeUndecodable(files, encoding)), files_(std::move(files)) {}

std::string dataEncoding(const Config& config) {
    std::string encoding = trimmed(config.text("data.encoding"));
    if (!encoding.empty()) config.blame("data.encoding", [&] { expectEncoding(encoding); });
    return encoding;
}

}  // namespace reelsmith
