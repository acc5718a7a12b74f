#pragma once

// SIGINT, SIGTERM and SIGUSR1 are how people and schedulers ask a job to end.

namespace reelsmith {

/// For the time before there is anything to save: they end the process at once, as unfinished.
void exitOnSignals();

/// From now on they only set wasSignalled(). A second Ctrl+C ends the process at once.
void stopOnSignals();
bool wasSignalled();

}  // namespace reelsmith
