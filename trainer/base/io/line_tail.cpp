#include "trainer/base/io/line_tail.h"

#include <fstream>

namespace reelsmith {

std::vector<std::string> LineTail::read() {
    std::ifstream stream(file_, std::ios::binary);  // opened anew each time: NFS refreshes a file on open
    stream.seekg(offset_);
    std::vector<std::string> lines;
    for (std::string line; std::getline(stream, line) && !stream.eof();) {
        offset_ += std::ssize(line) + 1;
        lines.push_back(line);
    }
    return lines;
}

}  // namespace reelsmith
