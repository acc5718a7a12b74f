#pragma once

#include <utility>

#include "trainer/base/files.h"

namespace reelsmith {

/// While it lives, hears of each text file that this thread reads, with its content.
class ReadWatch {
public:
    using Listener = std::function<void(const fs::path& file, std::string_view content)>;

    explicit ReadWatch(Listener listener)
        : listener_(std::move(listener)), outer_(std::exchange(current(), this)) {}
    ReadWatch(const ReadWatch&) = delete;
    ReadWatch& operator=(const ReadWatch&) = delete;
    ~ReadWatch() { current() = outer_; }

    /// readText() calls this; a reader of other files may.
    static void notify(const fs::path& file, std::string_view content) {
        if (current() != nullptr) current()->listener_(file, content);
    }

private:
    static ReadWatch*& current() {
        thread_local ReadWatch* watch = nullptr;
        return watch;
    }

    Listener listener_;
    ReadWatch* outer_;
};

}  // namespace reelsmith
