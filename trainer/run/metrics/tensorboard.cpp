#include "trainer/run/metrics/tensorboard.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <bit>
#include <chrono>

namespace reelsmith {
namespace {

// An event is a protocol buffer of a few fields, far too little to be worth a library that would have to
// share the process with LibTorch's own copy of it.
namespace field {
constexpr unsigned wallTime = 1, step = 2, fileVersion = 3, summary = 5, sessionLog = 7;  // of Event
constexpr unsigned value = 1;                                                             // of Summary
constexpr unsigned tag = 1, simpleValue = 2;                                              // of its Value
constexpr unsigned status = 1;                                                            // of SessionLog
}  // namespace field
constexpr uint64_t sessionStart = 1;

template <typename T>
std::string littleEndian(T value) {
    const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
    return {bytes.begin(), bytes.end()};
}

std::string varint(uint64_t value) {
    std::string bytes;
    for (; value >= 128; value >>= 7U) bytes += static_cast<char>(value | 128U);
    return bytes + static_cast<char>(value);
}

std::string encode(unsigned number, uint64_t value) {
    return varint(number << 3U) + varint(value);
}

std::string encode(unsigned number, double value) {
    return varint(number << 3U | 1U) + littleEndian(value);
}

std::string encode(unsigned number, const std::string& bytes) {
    return varint(number << 3U | 2U) + varint(bytes.size()) + bytes;
}

std::string encode(unsigned number, float value) {
    return varint(number << 3U | 5U) + littleEndian(value);
}

/// `bytes` and then their CRC-32C, rotated and offset as the TFRecord format wants.
std::string withChecksum(const std::string& bytes) {
    uint32_t crc = ~0U;
    for (const char byte : bytes) {
        crc ^= static_cast<unsigned char>(byte);
        for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1U) ^ ((crc & 1U) * 0x82f63b78U);
    }
    return bytes + littleEndian(std::rotr(~crc, 15) + 0xa282ead8U);
}

double now() {
    return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string record(int64_t step, const std::string& content) {
    const std::string event =
        encode(field::wallTime, now()) + encode(field::step, static_cast<uint64_t>(step)) + content;
    return withChecksum(littleEndian(uint64_t{event.size()})) + withChecksum(event);
}

/// Readers take the files in the order of their names.
fs::path newFile(const RunFolder& folder, int64_t generation) {
    fs::create_directories(folder.tensorBoard());
    return folder.tensorBoard() / fmt::format("events.out.tfevents.{}.{:06}.{}", static_cast<int64_t>(now()),
                                              generation, hostName());
}

}  // namespace

EventWriter::EventWriter(const RunFolder& folder, int64_t generation, int64_t step)
    : file_(newFile(folder, generation), O_WRONLY | O_CREAT | O_APPEND) {
    file_.append(record(0, encode(field::fileVersion, std::string("brain.Event:2"))) +
                 record(step + 1, encode(field::sessionLog, encode(field::status, sessionStart))));
}

void EventWriter::append(const MetricsRow& row) const {
    std::string summary;
    for (const auto& [name, value] : row.values)
        summary += encode(field::value,
                          encode(field::tag, name) + encode(field::simpleValue, static_cast<float>(value)));
    file_.append(record(row.step, encode(field::summary, summary)));
}

}  // namespace reelsmith
