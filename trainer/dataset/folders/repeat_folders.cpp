#include "trainer/dataset/folders/repeat_folders.h"

#include <charconv>

namespace reelsmith {

std::optional<RepeatFolder> repeatFolderOf(std::string_view path, std::string_view top) {
    if (top.empty() || !path.starts_with(top) || !path.substr(top.size()).starts_with('/'))
        return std::nullopt;
    path.remove_prefix(top.size() + 1);
    std::optional<RepeatFolder> found;
    for (size_t slash = 0; (slash = path.find('/')) != std::string_view::npos;
         path.remove_prefix(slash + 1)) {
        const std::string_view name = path.substr(0, slash);
        const size_t digitCount = name.find_first_not_of("0123456789");
        if (digitCount == 0 || digitCount == std::string_view::npos || name[digitCount] != '_') continue;
        int repeats = 0;
        if (std::from_chars(&name.front(), &name[digitCount], repeats).ec == std::errc())
            found = RepeatFolder{name, repeats, name.substr(digitCount + 1)};
    }
    return found;
}

}  // namespace reelsmith
