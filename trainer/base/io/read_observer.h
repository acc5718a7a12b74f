#pragma once

#include <utility>

#include "trainer/base/io/files.h"

namespace reelsmith {

/// While in scope, is notified of each text file that this thread reads, with its content.
class ReadObserver {
public:
    using Listener = std::function<void(const fs::path& file, std::string_view content)>;

    explicit ReadObserver(Listener listener)
        : listener_(std::move(listener)), outer_(std::exchange(current(), this)) {}
    ReadObserver(const ReadObserver&) = delete;
    ReadObserver& operator=(const ReadObserver&) = delete;
    ~ReadObserver() { current() = outer_; }

    /// readText() calls this; a reader of other files may.
    static void notify(const fs::path& file, std::string_view content) {
        if (current() != nullptr) current()->listener_(file, content);
    }

private:
    static ReadObserver*& current() {
        thread_local ReadObserver* watch = nullptr;
        return watch;
    }

    Listener listener_;
    ReadObserver* outer_;
};

}  // namespace reelsmith
