#include "trainer/cli/commands.h"
#include "trainer/cli/doctor_report.h"

namespace reelsmith {

Exit doctorCommand(const Arguments& arguments) {
    const doctor::Facts facts = doctor::gatherFacts();
    const auto findings = doctor::judge(facts);
    fmt::print("{}", arguments.json ? dumpJson(doctor::reportAsJson(facts, findings), 2) + "\n"
                                    : doctor::reportAsText(facts, findings));
    return doctor::hasProblem(findings) ? Exit::Failed : Exit::Done;
}

}  // namespace reelsmith
