#pragma once

// For tests that watch and disturb programs while they run.

#include <netinet/in.h>
#include <unistd.h>

#include <QProcess>

#include <csignal>
#include <fstream>
#include <set>

#include "tests/support/testing.h"

namespace reelsmith::testing {

/// A program at work, in a process group of its own like a terminal's command.
class Running {
public:
    explicit Running(const fs::path& program, const TextList& arguments = {}, const fs::path& folder = {}) {
        QStringList words;
        for (const auto& argument : arguments) words << QString::fromStdString(argument);
        process_.setWorkingDirectory(folder.c_str());
        process_.setProcessChannelMode(QProcess::MergedChannels);
        process_.setChildProcessModifier([] { ::setpgid(0, 0); });
        process_.start(program.c_str(), words);
        process_.waitForStarted();
        id_ = static_cast<pid_t>(process_.processId());
    }
    Q_DISABLE_COPY_MOVE(Running)
    ~Running() {
        for (int attempt = 0; attempt < 30 && process_.state() == QProcess::Running; ++attempt) {
            process_.terminate();
            process_.waitForFinished(1000);
        }
        signalGroup(SIGKILL);
    }

    pid_t id() const { return id_; }

    void signalGroup(int number) const {
        if (process_.state() == QProcess::Running) ::killpg(id_, number);
    }

    /// In the order in which they were started.
    std::vector<pid_t> children() const {
        std::ifstream list(fmt::format("/proc/{0}/task/{0}/children", id_));
        return {std::istream_iterator<pid_t>(list), {}};
    }

    Outcome wait() {
        process_.waitForFinished(patience);
        const bool exited =
            process_.state() == QProcess::NotRunning && process_.exitStatus() == QProcess::NormalExit;
        return {exited ? process_.exitCode() : -1, process_.readAll().toStdString(), {}};
    }

private:
    QProcess process_;
    pid_t id_ = 0;
};

inline std::vector<pid_t> withDescendants(pid_t process) {
    std::vector<pid_t> all{process};
    for (size_t i = 0; i < all.size(); ++i) {
        std::ifstream list(fmt::format("/proc/{0}/task/{0}/children", all[i]));
        all.insert(all.end(), std::istream_iterator<pid_t>(list), {});
    }
    return all;
}

/// One that has ended but has not been waited for has no program any more.
inline bool isAlive(pid_t process) {
    std::error_code gone;
    return !fs::read_symlink(fmt::format("/proc/{}/exe", process), gone).empty();
}

inline std::string freePort() {
    const int socket = ::socket(AF_INET, SOCK_STREAM, 0);
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (socket < 0 || ::bind(socket, generic, size) != 0 || ::getsockname(socket, generic, &size) != 0)
        throw std::runtime_error("there is no free port");
    ::close(socket);
    return std::to_string(ntohs(address.sin_port));
}

/// The addresses, without their ports, at which any of `processes` listens.
inline std::set<std::string> listeningAddresses(const std::vector<pid_t>& processes) {
    std::set<std::string> addresses;
    std::istringstream sockets(runProgram("ss", {"--no-header", "-lntup"}).out);
    for (std::string line; std::getline(sockets, line);) {
        std::string word;
        std::istringstream(line) >> word >> word >> word >> word >> word;
        for (const pid_t process : processes) {
            if (line.find(fmt::format("pid={},", process)) != std::string::npos)
                addresses.insert(word.substr(0, word.rfind(':')));
        }
    }
    return addresses;
}

}  // namespace reelsmith::testing
