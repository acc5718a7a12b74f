#include "trainer/dataset/json_rows.h"

#include "trainer/base/json.h"
#include "trainer/base/strings.h"

namespace reelsmith {
namespace {

/// Stands in for an array or object. No text that a list could hold equals it.
constexpr std::string_view nested = "\xFF[…]";

std::string toCell(const nlohmann::json& value) {
    const nlohmann::json& single = value.is_array() && value.size() == 1 ? value[0] : value;
    if (single.is_string()) return trimmed(single.get_ref<const std::string&>());
    if (single.is_structured()) return std::string(nested);
    return single.is_null() ? "" : single.dump();
}

std::string explain(const nlohmann::json::exception& error) {
    const std::string_view message = error.what();  // "[json.exception.parse_error.101] parse error..."
    return std::string(message.substr(message.find(']') + 2, 200));
}

}  // namespace

template <typename Record>
Listing JsonRows::read(const Record& record) {
    if (!record.is_object()) return {.fault = "the row is not a JSON object"};
    Cells names;
    Cells cells;
    for (auto field = record.begin(); field != record.end(); ++field) {
        names.push_back(field.key());
        cells.push_back(toCell(field.value()));
    }
    if (!current_ || current_->names() != names) {
        current_.emplace(std::move(names), options_);
        if (!typical_ || !typical_->hasPath() || (!typical_->hasCaption() && current_->hasPath()))
            typical_ = current_;
    }
    Listing listing = current_->read(std::move(cells));
    if (listing.path == nested) return {.fault = "its path is a list or an object, not one text"};
    if (listing.caption == nested) listing.fault = "its caption is a list or an object, not one text";
    return listing;
}

void JsonRows::readLine(const std::string& line, int64_t number) {
    Listing listing;
    try {
        listing = read(nlohmann::json::parse(line));
    } catch (const nlohmann::json::exception& error) {
        listing.fault = "the row is not valid JSON: " + replaceAll(explain(error), "line 1, ", "");
    }
    listing.line = number;
    sink_(std::move(listing));
}

void JsonRows::readArray(const std::string& text) {
    using Event = nlohmann::json::parse_event_t;
    const auto takeRecord = [&](int depth, Event event, const nlohmann::json& value) {
        if (depth != 1 || event == Event::object_start || event == Event::array_start) return true;
        sink_(read(value));
        return false;
    };
    try {
        std::ignore = nlohmann::json::parse(text, takeRecord);
    } catch (const nlohmann::json::exception& error) {
        throw BadInput("it is not valid JSON: {}", explain(error));
    }
}

}  // namespace reelsmith
