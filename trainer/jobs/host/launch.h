#pragma once

#include <memory>
#include <optional>

#include "trainer/config/config.h"
#include "trainer/run/run_folder.h"

namespace reelsmith {

/// Pointers into `texts` and a final null, as exec takes them.
std::vector<char*> toArgv(TextList& texts);

/// "signal 15 (Terminated)", with a hint for SIGKILL.
std::string describeSignal(int signal);

/// The `reelsmith` beside the running program.
fs::path enginePath();

/// Starts `words` in a session of its own, so that it outlives this program, and returns its process id.
/// It works in `folder`, since this program's own may be deleted meanwhile, so paths in `words` must be
/// absolute. `variables` are as "NAME=VALUE". `inherited` is a descriptor for it to keep open, or negative.
int spawnDetached(TextList words, const fs::path& folder, const File& output, TextList variables = {},
                  int inherited = -1);

/// What an engine logs when a signal stopped it, and not a request.
inline constexpr std::string_view stoppedBySignalMessage = "Stopped by a signal";

class DeviceClaim;

struct EngineSetup {
    /// Inherited by the engine, so that its devices never look free while it starts.
    std::shared_ptr<DeviceClaim> claim;
    TextList variables;
};

/// An engine that outlives the program that started it.
class BackgroundEngine {
public:
    /// Trains `config` in `folder`, or continues the run there.
    BackgroundEngine(const Config& config, const RunFolder& folder, const fs::path& engine,
                     const EngineSetup& setup = {})
        : BackgroundEngine(config.toYaml(), folder, engine, setup) {}
    BackgroundEngine(const std::string& yaml, RunFolder folder, const fs::path& engine,
                     const EngineSetup& setup);

    /// Empty while it runs; afterwards its last line of output, or the signal that killed it.
    std::optional<std::string> exitMessage();
    /// As Ctrl+C would; for an engine that does not yet answer requests.
    void interrupt();
    int process() const { return process_; }

private:
    RunFolder folder_;
    int process_ = 0;
    std::optional<std::string> exitMessage_;
};

}  // namespace reelsmith
