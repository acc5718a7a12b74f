#include "trainer/dataset/undecodable.h"

#include "trainer/base/text/strings.h"

namespace reelsmith {

UndecodableFiles::UndecodableFiles(std::vector<std::string> files, const std::string& encoding)
    : BadInput(
          "{}{} {}; set data.encoding to {} encoding, such as windows-1252 or gbk, or convert {} to UTF-8 on "
          "the studio's Data page",
          files.at(0),
          files.size() == 1 ? " is"
                            : fmt::format(" and {} are", pluralize(std::ssize(files) - 1, "more file")),
          encoding.empty() ? "not UTF-8 text" : fmt::format("neither UTF-8 nor {} text", encoding),
          files.size() == 1 ? "its" : "their", files.size() == 1 ? "it" : "them"),
      files_(std::move(files)) {}

std::string dataEncoding(const Config& config) {
    std::string encoding = trimmed(config.text("data.encoding"));
    if (!encoding.empty()) config.blame("data.encoding", [&] { expectEncoding(encoding); });
    return encoding;
}

}  // namespace reelsmith
