#include "trainer/hub/environment.h"

#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

/// The first of these variables that is set and not empty.
std::string variable(std::initializer_list<const char*> names, const std::string& defaultValue = {}) {
    for (const char* name : names) {
        if (const auto value = environmentVariable(name)) return *value;
    }
    return defaultValue;
}

bool flagVariable(std::initializer_list<const char*> names) {
    const std::string value = asciiLower(variable(names));
    return value == "1" || value == "on" || value == "yes" || value == "true";
}

fs::path pathVariable(std::initializer_list<const char*> names, const fs::path& defaultValue) {
    const std::string path = variable(names, defaultValue);
    return fs::absolute(path == "~" || path.starts_with("~/") ? variable({"HOME"}) + path.substr(1) : path);
}

}  // namespace

HubEnvironment HubEnvironment::read() {
    const fs::path home =
        pathVariable({"HF_HOME"}, pathVariable({"XDG_CACHE_HOME"}, "~/.cache") / "huggingface");
    const std::string endpoint = variable({"HF_ENDPOINT"}, "https://huggingface.co");
    return {.endpoint = endpoint.substr(0, endpoint.find_last_not_of('/') + 1),
            .cache = pathVariable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}, home / "hub"),
            .token = variable({"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}),
            .tokenFile = pathVariable({"HF_TOKEN_PATH"}, home / "token"),
            .disableImplicitToken = flagVariable({"HF_HUB_DISABLE_IMPLICIT_TOKEN"}),
            .offline = flagVariable({"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"}),
            .certificateFile = variable({"SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}),
            .certificateFolder = variable({"SSL_CERT_DIR"}),
            .isBatchJob = !variable({"SLURM_JOB_ID"}).empty()};
}

}  // namespace reelsmith
