#include "trainer/run/metrics/tensorboard.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <protozero/pbf_writer.hpp>

#include <array>
#include <bit>
#include <chrono>

namespace reelsmith {
namespace {

// Field numbers from TensorBoard's event.proto and summary.proto.
struct EventField {
    static constexpr protozero::pbf_tag_type wallTime = 1, step = 2, fileVersion = 3, summary = 5,
                                             sessionLog = 7;
};
struct SummaryField {
    static constexpr protozero::pbf_tag_type value = 1;
};
struct ValueField {
    static constexpr protozero::pbf_tag_type tag = 1, simpleValue = 2;
};
struct SessionLogField {
    static constexpr protozero::pbf_tag_type status = 1;
};
constexpr int32_t sessionStart = 1;

template <typename T>
std::string littleEndian(T value) {
    const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(value);
    return {bytes.begin(), bytes.end()};
}

/// `bytes` followed by their masked CRC-32C, as in a TFRecord.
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

/// One TFRecord: an Event whose `field` is `content`.
std::string eventRecord(int64_t step, protozero::pbf_tag_type field, const std::string& content) {
    std::string bytes;
    protozero::pbf_writer event(bytes);
    event.add_double(EventField::wallTime, now());
    event.add_int64(EventField::step, step);
    event.add_bytes(field, content);
    return withChecksum(littleEndian(uint64_t{bytes.size()})) + withChecksum(bytes);
}

/// TensorBoard reads the files in the order of their names.
fs::path newFile(const RunFolder& folder, int64_t generation) {
    fs::create_directories(folder.tensorBoard());
    return folder.tensorBoard() / fmt::format("events.out.tfevents.{}.{:06}.{}", static_cast<int64_t>(now()),
                                              generation, hostName());
}

}  // namespace

EventWriter::EventWriter(const RunFolder& folder, int64_t generation, int64_t step)
    : file_(newFile(folder, generation), O_WRONLY | O_CREAT | O_APPEND) {
    std::string sessionLog;
    protozero::pbf_writer(sessionLog).add_enum(SessionLogField::status, sessionStart);
    file_.append(eventRecord(0, EventField::fileVersion, "brain.Event:2") +
                 eventRecord(step + 1, EventField::sessionLog, sessionLog));
}

void EventWriter::append(const MetricsRow& row) const {
    std::string bytes;
    protozero::pbf_writer summary(bytes);
    for (const auto& [name, scalar] : row.values) {
        protozero::pbf_writer value(summary, SummaryField::value);
        value.add_string(ValueField::tag, name);
        value.add_float(ValueField::simpleValue, static_cast<float>(scalar));
    }
    file_.append(eventRecord(row.step, EventField::summary, bytes));
}

}  // namespace reelsmith
