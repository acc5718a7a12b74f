#pragma once

#include <QProcess>

#include "tests/support/testing.h"
#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"

namespace reelsmith::testing {

/// Runs tests/oracle/mock_hub.py, and points this process's environment at it and at an empty cache.
class MockHub {
public:
    /// With the files of a certificate and its key, the hub speaks HTTPS.
    explicit MockHub(const QStringList& certificateAndKey = {}) {
        misbehave(nlohmann::json::object());
        folder_.write("requests.jsonl", "");
        server_.start(REELSMITH_PYTHON, QStringList{"-B", inSource("tests/oracle/mock_hub.py").c_str(),
                                                    folder_.path().c_str()} +
                                            certificateAndKey);
        while (!server_.canReadLine()) {
            if (!server_.waitForReadyRead(60'000)) throw std::runtime_error("the mock hub did not start");
        }
        const TextList ports = split(trimmed(server_.readLine().toStdString()), ' ');
        storeUrl_ = "http://127.0.0.1:" + ports.at(1);

        for (const QString& name : QProcessEnvironment::systemEnvironment().keys()) {
            if (name.startsWith("HF_") || name.startsWith("HUGGING") || name == "TRANSFORMERS_OFFLINE" ||
                name == "SLURM_JOB_ID" || name.endsWith("_proxy", Qt::CaseInsensitive) ||
                name.endsWith("_CA_BUNDLE") || name.startsWith("SSL_CERT_")) {
                qunsetenv(qPrintable(name));
            }
        }
        const char* scheme = certificateAndKey.empty() ? "http" : "https";
        qputenv("HF_ENDPOINT", fmt::format("{}://127.0.0.1:{}/", scheme, ports.at(0)).c_str());
        qputenv("HF_HOME", home().c_str());
        qputenv("HF_HUB_DISABLE_TELEMETRY", "1");
    }
    MockHub(const MockHub&) = delete;
    MockHub& operator=(const MockHub&) = delete;
    ~MockHub() { stop(); }

    void stop() {
        server_.closeWriteChannel();
        server_.waitForFinished();
    }

    fs::path home() const { return folder_ / "home"; }
    const std::string& storeUrl() const { return storeUrl_; }

    /// `file` starts with "owner/name/".
    void publish(const fs::path& file, std::string_view content) const {
        folder_.write("repos" / file, content);
    }
    /// With the content of its links.
    void publishFolder(const fs::path& repository, const fs::path& folder) const {
        fs::create_directories(folder_ / "repos" / repository);
        fs::copy(folder, folder_ / "repos" / repository, fs::copy_options::recursive);
    }
    void misbehave(const nlohmann::json& faults) const { folder_.write("faults.json", faults.dump()); }

    /// Those since the last call.
    std::vector<nlohmann::json> takeRequests() const {
        std::vector<nlohmann::json> requests;
        for (const std::string& line : split(readText(folder_ / "requests.jsonl"), '\n')) {
            if (!line.empty()) requests.push_back(parseJson(line));
        }
        folder_.write("requests.jsonl", "");
        return requests;
    }

    /// How many times weights were fetched since the last call of this or takeRequests().
    int64_t takeWeightRequests() const {
        return std::ranges::count_if(
            takeRequests(), [](const nlohmann::json& request) { return request["server"] == "store"; });
    }

private:
    Scratch folder_;
    QProcess server_;
    std::string storeUrl_;
};

}  // namespace reelsmith::testing
