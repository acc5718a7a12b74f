#pragma once

// SIGINT, SIGTERM and SIGUSR1 are how people and schedulers ask a job to end.

namespace reelsmith {

/// Until there is something to save: they end the process at once, with ExitCode::Unfinished.
void exitOnSignals();

/// From now on they only set wasSignalled(). A second Ctrl+C ends the process at once.
void stopOnSignals();
bool wasSignalled();

}  // namespace reelsmith
