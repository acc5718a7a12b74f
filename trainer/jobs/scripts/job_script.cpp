#include "trainer/jobs/scripts/job_script.h"

#include "trainer/base/text/strings.h"
#include "trainer/jobs/scripts/resolved_job.h"
#include "trainer/jobs/scripts/script_parts.h"

namespace reelsmith {

std::string shellQuote(std::string_view text) {
    return "'" + replaceAll(std::string(text), "'", R"('\'')") + "'";
}

JobScript jobScript(const Config& config, const RunFolder& folder, const fs::path& engine,
                    const JobSpec& spec) {
    const ResolvedJob job = resolveJob(config, folder, engine, spec);
    const auto write = spec.kind == JobKind::Slurm      ? slurmScript
                       : spec.kind == JobKind::Torchrun ? torchrunScript
                                                        : shellScript;
    return {write(job), job.warnings};
}

}  // namespace reelsmith
