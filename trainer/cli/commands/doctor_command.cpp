#include "trainer/cli/commands/commands.h"
#include "trainer/cli/doctor/report.h"

namespace reelsmith {

ExitCode doctorCommand(const Arguments& arguments) {
    const doctor::Facts facts = doctor::gatherFacts();
    const auto findings = doctor::diagnose(facts);
    fmt::print("{}", arguments.json ? dumpJson(doctor::reportAsJson(facts, findings), 2) + "\n"
                                    : doctor::reportAsText(facts, findings));
    return doctor::hasProblem(findings) ? ExitCode::Failed : ExitCode::Done;
}

}  // namespace reelsmith
