#include "trainer/dataset/lists/clip_list.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/base/text/unicode.h"
#include "trainer/dataset/file_kind.h"
#include "trainer/dataset/lists/bare_rows.h"
#include "trainer/dataset/lists/json_rows.h"
#include "trainer/dataset/lists/json_spans.h"
#include "trainer/dataset/lists/paired_lists.h"
#include "trainer/dataset/undecodable.h"

namespace reelsmith {
namespace {

constexpr int64_t linesSearchedForHeader = 50;

class ListReader {
public:
    ListReader(fs::path file, const ScanOptions& options, const ListEntrySink& sink)
        : file_(std::move(file)), options_(options), sink_(sink), lines_(file_, options.encoding) {}

    std::vector<std::string> read(ListLayout* layout) && {
        const std::string start(jsonBody(decodeStart()));
        if (start.starts_with('[') && trimmed(start.substr(1)).starts_with('{')) {
            readWholeJson(ListLayout::Form::JsonArray);
        } else if (start.starts_with('{') && hasPathsForKeys()) {
            readWholeJson(ListLayout::Form::JsonObject);
        } else if (start.starts_with('{') ||
                   asciiLower(file_.extension()).find("json") != std::string::npos) {
            readJsonLines();
        } else if (const auto header = findHeader()) {
            readTable(*header);
        } else if (const auto separator = findAlbums()) {
            readRows(*separator,
                     [](const Cells& cells, ContinuationMask) { return readImageGroupRow(cells); });
        } else {
            readBareRows();
        }
        if (layout != nullptr) *layout = std::move(layout_);
        return std::move(warnings_);
    }

private:
    struct Header {
        ListColumns columns;
        char separator;
        int64_t line;
    };

    /// The ASCII among the first bytes, which is enough to tell JSON from a table.
    std::string decodeStart() const {
        std::string start = LocalFile(file_).bytes(0, 1024);
        if (start.starts_with("PK\3\4") || start.starts_with("\xD0\xCF\x11\xE0"))
            throw BadInput("it is a workbook or an archive; save the list as CSV");
        if (asciiLower(file_.extension()) == ".toml")
            throw BadInput(
                "it is TOML, as other trainers' configs are; import it, or give the folder of clips that it "
                "names");
        std::erase_if(start, [](char byte) { return byte == '\0' || !isAscii({&byte, 1}); });
        return start;
    }

    bool nextLine() {
        while (lines_.next(line_)) {
            if (!isFiller(line_)) return true;
        }
        return false;
    }

    [[noreturn]] void lacksColumn(std::string_view role, const std::string& chosen,
                                  std::string_view found) const {
        if (!chosen.empty())
            throw BadInput("it has no column called {} (data.{}_column), only: {:.200}", chosen, role, found);
        throw BadInput(
            "no column is called path, file_name, video or videoid; set data.path_column to one of: {:.200}",
            found);
    }

    void accept(const ListColumns& columns) {
        const std::string names = fmt::format("{}", fmt::join(columns.names(), ", "));
        if (!columns.hasPath()) lacksColumn("path", options_.pathColumn, names);
        if (!columns.hasCaption() && !options_.captionColumn.empty())
            lacksColumn("caption", options_.captionColumn, names);
        columns.expectDistinct();
        layout_.captionColumn = columns.captionColumn();
        if (columns.hasCaption()) layout_.captionName = columns.names()[columns.captionColumn()];
        std::ranges::move(columns.warnings(), std::back_inserter(warnings_));
    }

    /// For a list that starts with a brace, and so may be JSON Lines, whose first line is a record with a
    /// path.
    bool hasPathsForKeys() {
        while (nextLine() && trimmedView(line_).starts_with("//")) {
        }
        lines_.rewind();
        const std::vector<std::string_view> parts = jsonParts(line_);
        if (!parts.empty() && parts[0].size() > 2 && isMediaFileName(parts[0].substr(1, parts[0].size() - 2)))
            return true;
        Cells keys;
        for (size_t i = 0; i < parts.size(); i += 2)
            keys.push_back(replaceAll(std::string(parts[i]), "\"", ""));
        return asciiLower(file_.extension()) == ".json" && !ListColumns(keys, options_).hasPath();
    }

    void readWholeJson(ListLayout::Form form) {
        layout_.form = form;
        const LocalFile whole(file_);
        if (whole.size() > maxInMemoryListBytes)
            throw BadInput("it is larger than {} GiB, the limit for one JSON value; use JSON Lines",
                           maxInMemoryListBytes >> 30U);
        const std::string text = decodeText(whole.bytes(0, whole.size()), options_.encoding);
        JsonRows rows(options_, sink_);
        form == ListLayout::Form::JsonArray ? rows.readArray(jsonBody(text))
                                            : rows.readObject(jsonBody(text));
        if (rows.columns()) accept(*rows.columns());
    }

    void readJsonLines() {
        layout_.form = ListLayout::Form::JsonLines;
        JsonRows rows(options_, sink_);
        while (nextLine()) {
            if (!rows.columns() && trimmed(line_) == "{")
                throw BadInput("line {}: JSON Lines has each record on one line", lines_.number());
            if (!line_.starts_with("//")) rows.readLine(line_, lines_.number());
        }
        if (rows.columns()) accept(*rows.columns());
    }

    /// Of the lines before the first that names a clip, the one with the most known columns.
    std::optional<Header> findHeader() {
        std::optional<Header> best;
        for (bool inRows = false; !inRows && lines_.number() < linesSearchedForHeader && nextLine();) {
            for (const char separator : {',', '\t', ';', '|'}) {
                Cells cells = parseCsvRow(line_, separator);
                inRows = inRows || std::ranges::any_of(cells, isMediaFileName);
                Header header{{std::move(cells), options_}, separator, lines_.number()};
                if (inRows || !header.columns.hasPath()) continue;
                const auto score = [](const Header& h) {
                    return std::pair(h.columns.recognised(), h.columns.names().size());
                };
                if (!best || score(header) > score(*best)) best = std::move(header);
            }
        }
        lines_.rewind();
        return best;
    }

    void readTable(const Header& header) {
        accept(header.columns);
        while (nextLine() && lines_.number() < header.line) {
            if (!line_.starts_with("sep=") && !parseCsvRow(line_, header.separator).empty())
                warnings_.push_back(
                    fmt::format("line {} is above the header, and is passed over", lines_.number()));
        }
        readRows(header.separator, [&](Cells cells, ContinuationMask runOn) {
            return header.columns.read(std::move(cells), runOn);
        });
    }

    /// The separator, if the first line that names a media file is an album.
    std::optional<char> findAlbums() {
        std::optional<char> found;
        for (bool inRows = false; !inRows && lines_.number() < linesSearchedForHeader && nextLine();) {
            for (const char separator : {',', '\t', ';'}) {
                const Cells cells = parseCsvRow(line_, separator);
                inRows = inRows || std::ranges::any_of(cells, isMediaFileName);
                if (isImageGroupRow(cells)) found = separator;
            }
        }
        lines_.rewind();
        return found;
    }

    void readBareRows() {
        std::string first;
        std::optional<char> separator;
        while (!separator && lines_.number() < linesSearchedForHeader && nextLine()) {
            if (first.empty()) first = line_;
            separator = headerlessSeparator(line_);
        }
        if (first.empty()) throw BadInput("it is empty");
        if (!separator || !options_.pathColumn.empty()) lacksColumn("path", options_.pathColumn, first);
        if (!options_.captionColumn.empty()) lacksColumn("caption", options_.captionColumn, first);
        const bool captioned = *separator != ' ' && mostlyCaptions(*separator);
        if (captioned)
            warnings_.emplace_back("it has no header, so the text after a path is taken for its caption");
        layout_.captionColumn = captioned ? 1 : -1;
        lines_.rewind();
        readRows(*separator, [&](const Cells& cells, ContinuationMask) {
            return readHeaderlessRow(cells, *separator, captioned);
        });
    }

    /// Decided once for the list, so that a spoilt label is not taken for a caption, nor "1984" for a label.
    bool mostlyCaptions(char separator) {
        int lead = 0;
        for (lines_.rewind(); lines_.number() < linesSearchedForHeader && nextLine();) {
            const Cells cells = parseCsvRow(line_, separator);
            if (cells.size() > 1) lead += parseInteger(cells.back()) ? -1 : 1;
        }
        return lead > 0;
    }

    template <typename ReadRow>
    void readRows(char separator, const ReadRow& readRow) {
        layout_.separator = separator;
        while (nextLine()) {
            const int64_t number = lines_.number();
            if (separator == ' ') {
                std::ranges::replace(line_, '\t', ' ');
                line_ = unquoteSingleCell(std::move(line_));
            }
            ContinuationMask runOn;
            Cells cells = parseCsvRow(line_, separator, &lines_, &runOn);
            if (lines_.number() > number && std::ranges::any_of(cells, [&](const std::string& cell) {
                    return looksLikeSwallowedRows(cell, separator);
                })) {
                warnings_.push_back(
                    fmt::format("lines {} to {} are one row, since a quote runs across them; if they are "
                                "several, write each quote inside a cell as \"\"",
                                number, lines_.number()));
            }
            if (cells.empty() || line_.starts_with("sep=")) continue;
            ListEntry entry = readRow(std::move(cells), runOn);
            entry.line = number;
            entry.lastLine = lines_.number();
            sink_(std::move(entry));
        }
    }

    fs::path file_;
    const ScanOptions& options_;
    const ListEntrySink& sink_;
    LineReader lines_;
    std::string line_;
    std::vector<std::string> warnings_;
    ListLayout layout_;
};

}  // namespace

std::vector<std::string> readClipList(const fs::path& file, const ScanOptions& options,
                                      const ListEntrySink& sink, ListLayout* layout) {
    try {
        const auto paired = layout != nullptr && layout->form == ListLayout::Form::Paired
                                ? PairedLists{layout->pathsFile, file}
                                : findPairedLists(file, options);
        if (!paired) return ListReader(file, options, sink).read(layout);
        return readPairedLists(*paired, options.encoding, sink);
    } catch (const UndecodableText&) {
        throw UndecodableFiles({file}, options.encoding);
    } catch (const UndecodableFiles&) {
        throw;
    } catch (const BadInput& error) {
        throw BadInput("cannot read the list {}: {}", file.string(), error.what());
    }
}

}  // namespace reelsmith
