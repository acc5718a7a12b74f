#pragma once

namespace reelsmith {

/// Parses the command line, runs the command and returns the exit status.
int runCommandLine(int argc, const char* const* argv);

}  // namespace reelsmith
