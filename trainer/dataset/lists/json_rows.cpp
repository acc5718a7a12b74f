#include "trainer/dataset/lists/json_rows.h"

#include <algorithm>
#include <utility>

#include "trainer/base/json.h"
#include "trainer/base/text/strings.h"
#include "trainer/dataset/lists/json_spans.h"

namespace reelsmith {
namespace {

/// Stands in for an array or object. It is not UTF-8, so no JSON text equals it.
constexpr std::string_view nested = "\xFF";
/// Likewise between the texts of an array.
constexpr std::string_view itemSeparator = "\xFE";
constexpr auto notOneCaption = "its caption is neither a text nor a list of texts";

/// Gathers the fields of each record as text, without the cost of building a document.
/// An array of one value counts as that value.
class FieldCollector : public nlohmann::json::json_sax_t {
public:
    using RecordSink = std::function<void(Cells names, Cells cells)>;

    /// `recordDepth`: how many arrays the records are in.
    FieldCollector(int recordDepth, RecordSink sink) : depth_(-recordDepth), sink_(std::move(sink)) {}

    const std::string& error() const { return error_; }

    bool null() override { return value(""); }
    bool boolean(bool flag) override { return value(flag ? "true" : "false"); }
    bool number_integer(int64_t number) override { return value(std::to_string(number)); }
    bool number_unsigned(uint64_t number) override { return value(std::to_string(number)); }
    bool number_float(double number, const std::string& /*text*/) override {
        return value(fmt::to_string(number));
    }
    bool string(std::string& text) override { return value(trimmed(text), /*isText=*/true); }
    bool binary(binary_t& /*bytes*/) override { return value(std::string(nested)); }

    bool key(std::string& name) override {
        if (depth_ != 1) return true;
        names_.push_back(name);
        cells_.emplace_back();
        hasValue_ = false;
        return true;
    }

    bool start_object(size_t /*size*/) override { return depth_++ == 0 || value(std::string(nested)); }
    bool end_object() override {
        if (--depth_ == 0) sink_(std::exchange(names_, {}), std::exchange(cells_, {}));
        return true;
    }
    bool start_array(size_t /*size*/) override { return depth_++ != 0 || notARecord(); }
    bool end_array() override {
        --depth_;
        return true;
    }

    bool parse_error(size_t /*position*/, const std::string& /*token*/,
                     const nlohmann::json::exception& failure) override {
        const std::string_view message = failure.what();  // "[json.exception.parse_error.101] parse error..."
        error_ = message.substr(message.find(']') + 2, 200);
        return false;
    }

private:
    bool value(std::string text, bool isText = false) {
        if (depth_ < 1 || cells_.empty()) return notARecord();
        std::string& cell = cells_.back();
        allTexts_ = isText && (allTexts_ || !hasValue_);
        if (!std::exchange(hasValue_, true)) {
            cell = std::move(text);
        } else if (allTexts_ && depth_ == 2) {
            cell.append(itemSeparator).append(text);
        } else {
            cell = nested;
        }
        return true;
    }

    bool notARecord() {
        error_ = "a record must be an object, in { }";
        return false;
    }

    int depth_;  // 1 among a record's fields
    RecordSink sink_;
    Cells names_;
    Cells cells_;
    bool hasValue_ = false;
    bool allTexts_ = false;
    std::string error_;
};

/// Most rows are just texts without escapes, which this splits several times faster than the full parser.
/// Returns false for anything else, valid or not.
bool splitPlainRecord(std::string_view rest, Cells& names, Cells& cells) {
    const auto take = [&](char mark) {
        rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
        if (!rest.starts_with(mark)) return false;
        rest.remove_prefix(1);
        return true;
    };
    std::string_view text;
    const auto takeText = [&] {
        if (!take('"')) return false;
        text = rest.substr(0, rest.find('"'));
        rest.remove_prefix(text.size());
        return take('"');
    };
    unsigned unusual = 0;
    for (const unsigned char byte : rest)
        unusual |= static_cast<unsigned>(byte < ' ') | static_cast<unsigned>(byte == '\\');
    if (unusual != 0 || !take('{')) return false;
    do {
        if (!takeText()) return false;
        names.emplace_back(text);
        if (!take(':') || !takeText()) return false;
        cells.push_back(trimmed(text));
    } while (take(','));
    return take('}') && rest.empty();
}

/// Gives each text of an array a line. Returns whether `caption` was such an array.
bool splitItems(std::string& caption) {
    if (caption.find(itemSeparator) == std::string::npos) return false;
    std::ranges::replace_if(caption, [](char letter) { return letter == '\n' || letter == '\r'; }, ' ');
    caption = replaceAll(std::move(caption), itemSeparator, "\n");
    return true;
}

/// The texts of an array become words. Any other array or object is shown as such when it is refused.
SourceCells withArraysAsText(SourceCells cells) {
    for (std::string* cell :
         {&cells.resolutions, &cells.lengths, &cells.masks, &cells.weight, &cells.regularisation})
        *cell = replaceAll(replaceAll(*cell, itemSeparator, " "), nested, "[...]");
    return cells;
}

struct JsonRecord {
    Cells names;
    Cells cells;
};

/// An object's fields, or any other value as the one field `name`. Throws BadInput.
JsonRecord parseRecord(std::string_view value, const std::string& name) {
    JsonRecord record;
    FieldCollector fields(0,
                          [&](Cells names, Cells cells) { record = {std::move(names), std::move(cells)}; });
    const std::string object = trimmedView(value).starts_with('{')
                                   ? std::string(value)
                                   : fmt::format("{{{}:{}}}", dumpJson(name), value);
    if (!nlohmann::json::sax_parse(object, &fields))
        throw BadInput("it is not valid JSON: {}", fields.error());
    return record;
}

std::string chosenOr(const std::string& chosen, const char* usual) {
    return chosen.empty() ? usual : chosen;
}

Cells jsonCaptionKeys(const ScanOptions& options) {
    if (!options.captionColumn.empty()) return {normalizedColumnName(options.captionColumn)};
    return {"caption", "text", "prompt", "captions", "prompts"};
}

/// Whether a valid JSON value is a text, or an array of them.
bool isJsonText(std::string_view value) {
    const auto isQuoted = [](std::string_view part) { return part.starts_with('"'); };
    return isQuoted(value) || (value.starts_with('[') && std::ranges::all_of(jsonParts(value), isQuoted));
}

}  // namespace

int jsonCaptionField(std::string_view object, const ScanOptions& options) {
    const std::vector<std::string_view> parts = jsonParts(object);
    const Cells keys = jsonKeys(object);
    // Whisper and its ports write what is said in a clip under "text".
    const bool isTranscript =
        options.captionColumn.empty() && std::ranges::any_of(keys, [](const std::string& key) {
            return key == "segments" || key == "chunks";
        });
    for (const std::string& name : jsonCaptionKeys(options)) {
        const auto found = std::ranges::find(keys, name, normalizedColumnName);
        if (found == keys.end() || (isTranscript && name == "text")) continue;
        if (std::ranges::count(keys, name, normalizedColumnName) > 1)
            throw BadInput("two of its keys are called {}; remove one", *found);
        const ptrdiff_t field = found - keys.begin();
        if (isJsonText(parts.at(2 * field + 1))) return static_cast<int>(field);
    }
    return -1;
}

bool mayHoldJsonCaption(std::string_view bytes, const ScanOptions& options) {
    const std::string_view body = jsonBody(bytes);
    if (!body.starts_with('{')) return body.find('"') != std::string_view::npos;
    std::string plain = normalizedColumnName(body);
    std::erase(plain, '\0');
    return std::ranges::any_of(jsonCaptionKeys(options),
                               [&](const std::string& key) { return plain.find(key) != std::string::npos; });
}

std::optional<Caption> readJsonCaption(const std::string& text, const ScanOptions& options) {
    if (!mayHoldJsonCaption(text, options)) return std::nullopt;
    std::string_view value = jsonBody(text);
    // Only to see that it is valid, but for the numbers that Python adds to JSON.
    parseRecord(replaceAll(replaceAll(std::string(value), "NaN", "0"), "Infinity", "0"), "caption");
    if (value.starts_with('{')) {
        const int field = jsonCaptionField(value, options);
        if (field < 0) return std::nullopt;
        value = jsonParts(value).at(2 * static_cast<size_t>(field) + 1);
    }
    if (!isJsonText(value)) return std::nullopt;
    Caption caption{parseRecord(value, "caption").cells.at(0)};
    caption.hasAlternatives = splitItems(caption.text);
    return caption;
}

ListEntry JsonRows::read(Cells names, Cells cells) {
    if (!current_ || current_->names() != names) {
        current_.emplace(std::move(names), options_);
        if (!typical_ || !typical_->hasPath() || (!typical_->hasCaption() && current_->hasPath()))
            typical_ = current_;
    }
    ListEntry entry = current_->read(std::move(cells));
    if (entry.path == nested || entry.path.find(itemSeparator) != std::string::npos)
        return {.error = "its path is a list or an object, not one text"};
    if (entry.cells) entry.cells = std::make_shared<SourceCells>(withArraysAsText(*entry.cells));
    if (entry.caption == nested) entry.error = notOneCaption;
    entry.hasAlternatives = entry.caption && splitItems(*entry.caption);
    return entry;
}

void JsonRows::readLine(const std::string& line, int64_t number) {
    ListEntry entry;
    const auto takeRecord = [&](Cells names, Cells cells) {
        entry = read(std::move(names), std::move(cells));
    };
    Cells plainNames;
    Cells plainCells;
    plainNames.reserve(8);
    plainCells.reserve(8);
    if (splitPlainRecord(line, plainNames, plainCells)) {
        takeRecord(std::move(plainNames), std::move(plainCells));
    } else if (FieldCollector fields(0, takeRecord); !nlohmann::json::sax_parse(line, &fields)) {
        entry.error = "the row is not valid JSON: " + replaceAll(fields.error(), "line 1, ", "");
    }
    entry.line = number;
    sink_(std::move(entry));
}

void JsonRows::readArray(std::string_view text) {
    FieldCollector fields(1,
                          [&](Cells names, Cells cells) { sink_(read(std::move(names), std::move(cells))); });
    if (!nlohmann::json::sax_parse(text, &fields)) throw BadInput("it is not valid JSON: {}", fields.error());
}

void JsonRows::readObject(std::string_view text) {
    parseRecord(text, {});  // the spans are only for valid JSON
    const std::vector<std::string_view> parts = jsonParts(text);
    for (size_t i = 0; i + 1 < parts.size(); i += 2) {
        auto [names, cells] = parseRecord(parts[i + 1], chosenOr(options_.captionColumn, "caption"));
        names.insert(names.begin(), chosenOr(options_.pathColumn, "path"));
        cells.insert(cells.begin(), parseRecord(parts[i], {}).cells.at(0));
        for (size_t own = 1; own < names.size(); ++own) {
            if (normalizedColumnName(names[own]) == normalizedColumnName(names[0])) names[own] += " (unused)";
        }
        sink_(read(std::move(names), std::move(cells)));
    }
}

}  // namespace reelsmith
