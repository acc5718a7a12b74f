#pragma once

#include "trainer/engine/run_training.h"

namespace reelsmith {

/// Standard error. A terminal gets a progress bar below the log's lines; a file or pipe gets plain lines.
class Console {
public:
    Console();
    Console(const Console&) = delete;
    Console& operator=(const Console&) = delete;
    ~Console();

    Log& log() { return log_; }
    void show(const Progress& progress);

private:
    void print(Log::Level level, const std::string& message);

    bool isTerminal_;
    std::string bar_;
    Log log_;
};

/// One line that fits `columns` characters.
std::string progressBar(const Progress& progress, int columns);

}  // namespace reelsmith
