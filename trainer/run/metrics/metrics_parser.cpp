#include "trainer/run/metrics/metrics_parser.h"

#include <simdjson.h>

#include <charconv>
#include <string>

#include "trainer/base/text/encoding.h"
#include "trainer/base/text/strings.h"

namespace reelsmith {
namespace {

/// Numbers are converted from their tokens, as simdjson rejects the NaN and Infinity that Python writes.
template <typename Number>
bool parseNumberToken(std::string_view token, Number& number) {
    const auto [end, error] = std::from_chars(token.begin(), token.end(), number);
    return error == std::errc() && (end == token.end() || trimmedView({end, token.end()}).empty());
}

bool isNonNumericToken(std::string_view token) {
    token = trimmedView(token);
    return token.find_first_of("\"[{") == 0 || token == "null" || token == "true" || token == "false";
}

}  // namespace

struct MetricsParser::Buffers {
    simdjson::ondemand::parser parser;
    std::string paddedLine;
};

MetricsParser::MetricsParser() : buffers_(std::make_unique<Buffers>()) {}

MetricsParser::~MetricsParser() = default;

bool MetricsParser::parse(std::string_view line) {
    using simdjson::SUCCESS;
    auto& [parser, paddedLine] = *buffers_;
    line = withoutByteOrderMark(line);
    paddedLine.assign(line).append(simdjson::SIMDJSON_PADDING, '\0');
    simdjson::ondemand::document document;
    simdjson::ondemand::object row;
    if (parser.iterate(paddedLine.data(), line.size(), paddedLine.size()).get(document) != SUCCESS ||
        document.get_object().get(row) != SUCCESS) {
        return false;
    }

    values_.clear();
    bool hasStep = false;
    for (auto field : row) {
        std::string_view name;
        std::string_view token;
        if (field.unescaped_key().get(name) != SUCCESS ||
            field.value().raw_json_token().get(token) != SUCCESS)
            return false;
        if (name == "step") {
            hasStep = parseNumberToken(token, step_);
        } else if (double value = 0; parseNumberToken(token, value)) {
            values_.emplace_back(name, value);
        } else if (!isNonNumericToken(token)) {
            return false;
        }
    }
    return hasStep && document.current_location().error() == simdjson::OUT_OF_BOUNDS;  // nothing follows
}

}  // namespace reelsmith
