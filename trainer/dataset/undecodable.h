#pragma once

#include <vector>

#include "trainer/base/text/encoding.h"
#include "trainer/config/config.h"

namespace reelsmith {

/// Lists or captions that are neither Unicode nor in data.encoding. Nothing trains while there is one.
class UndecodableFiles : public BadInput {
public:
    UndecodableFiles(std::vector<std::string> files, const std::string& encoding);
    const std::vector<std::string>& files() const { return files_; }

private:
    std::vector<std::string> files_;
};

/// The same, as a problem of data.encoding.
class EncodingError : public ConfigError {
public:
    EncodingError(const Config& config, const UndecodableFiles& cause)
        : ConfigError({config.problem("data.encoding", cause.what())}), files_(cause.files()) {}
    const std::vector<std::string>& files() const { return files_; }

private:
    std::vector<std::string> files_;
};

/// data.encoding, which may be empty. Throws ConfigError if there is no such encoding.
std::string dataEncoding(const Config& config);

/// As Config::blame(), for work that reads lists or captions. Throws EncodingError too.
template <typename Work>
auto blameData(const Config& config, std::string_view key, const Work& work) {
    return config.blame(key, [&] {
        try {
            return work();
        } catch (const UndecodableFiles& error) {
            throw EncodingError(config, error);
        }
    });
}

}  // namespace reelsmith
