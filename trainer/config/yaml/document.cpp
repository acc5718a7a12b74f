#include "trainer/config/yaml/document.h"

#include <algorithm>
#include <set>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/yaml/yaml_reading.h"
#include "trainer/config/yaml/yaml_text.h"

// yaml-cpp tells where a node starts, but not where it ends nor what is a comment. Both are found by asking
// the parser: an entry ends where its text first reads as its value, and a comment is what can be cut.

namespace reelsmith {
namespace {

/// `seen` has the place and depth of each collection so far: aliases can repeat one without bound.
std::string canonicalForm(const YAML::Node& node, int depth, std::set<std::pair<int, int>>& seen) {
    if (node.IsScalar()) return quotedScalar(node.Scalar());
    if (depth > 3) return "...";  // deeper than any setting, and an alias can nest without end
    if (node.size() > 0 && !seen.emplace(node.Mark().pos, depth).second) return "*";
    std::string text = node.IsMap() ? "{" : node.IsSequence() ? "[" : "~";
    for (const auto& item : node) {
        text += node.IsMap()
                    ? canonicalForm(item.first, depth + 1, seen) + canonicalForm(item.second, depth + 1, seen)
                    : canonicalForm(item, depth + 1, seen);
    }
    return text + ";";
}

/// A node's content, without style or comments.
std::string canonicalForm(const YAML::Node& node) {
    std::set<std::pair<int, int>> seen;
    return canonicalForm(node, 0, seen);
}

/// Checks that a search succeeded. Valid YAML can lack the usual layout, as "? key" lacks a colon.
size_t checkFound(size_t position) {
    if (position == std::string::npos) throw std::out_of_range("an unusual layout");
    return position;
}

/// The canonical form of the value in `text`; empty unless it is exactly one entry.
std::string canonicalFormOfEntry(const std::string& text) {
    try {
        const YAML::Node map = YAML::Load(text);
        return map.IsMap() && map.size() == 1 ? canonicalForm(map.begin()->second) : "";
    } catch (const YAML::Exception&) {
        return {};
    }
}

struct Pair {
    YAML::Node key;
    YAML::Node value;
    bool inFlow;  ///< inside braces
};

std::optional<Pair> findIn(const YAML::Node& map, const std::string& name) {
    if (!map.IsMap()) return std::nullopt;
    for (const auto& item : map) {
        if (item.first.Scalar() == name)
            return Pair{item.first, item.second, map.Style() == YAML::EmitterStyle::Flow};
    }
    return std::nullopt;
}

std::optional<Pair> findSetting(const YAML::Node& root, const std::string& key) {
    if (auto pair = findIn(root, key)) return pair;
    const size_t dot = key.find('.');
    const auto section = dot == std::string::npos ? std::nullopt : findIn(root, key.substr(0, dot));
    return section ? findIn(section->value, key.substr(dot + 1)) : std::nullopt;
}

std::string oneLine(const RawValue& entry) {
    const auto* list = std::get_if<TextList>(&entry);
    return list != nullptr ? flowList(*list) : scalar(std::get<std::string>(entry));
}

class Splicer {
public:
    explicit Splicer(std::string text) : text_(std::move(text)) {
        if (!text_.empty() && !text_.ends_with('\n')) text_ += '\n';
    }

    std::string set(const std::string& key, const RawValue& entry) && {
        const size_t dot = key.find('.');
        const std::string section = dot == std::string::npos ? "" : key.substr(0, dot);
        if (!section.empty() && !findIn(load(), section) && !findIn(load(), key)) add(load(), section, true);
        if (!findSetting(load(), key)) addSetting(section, key.substr(dot + 1));
        replace(findSetting(load(), key).value(), entry);
        return std::move(text_);
    }

    std::string unset(const std::string& key) && {
        remove(findSetting(load(), key).value());
        const size_t dot = key.find('.');
        const auto section = dot == std::string::npos ? std::nullopt : findIn(load(), key.substr(0, dot));
        if (section && !section->value.IsScalar() && section->value.size() == 0) {
            const size_t line = lineStart(section->key.Mark().pos);
            remove(*section);
            const bool gapIsSpare = line == text_.size() || text_[line] == '\n';
            if (gapIsSpare && text_.substr(0, line).ends_with("\n\n")) text_.erase(line - 1, 1);
        }
        return std::move(text_);
    }

private:
    struct Comment {
        int line;
        std::string text;  ///< with the blanks before it
        bool alone;        ///< on a line of its own
    };

    YAML::Node load() const { return loadYaml(text_); }
    size_t lineEnd(size_t at) const { return checkFound(text_.find('\n', at)); }
    size_t lineStart(size_t at) const { return at == 0 ? 0 : text_.rfind('\n', at - 1) + 1; }

    std::string entryText(const Pair& pair, size_t end) const {
        const YAML::Mark mark = pair.key.Mark();
        return std::string(pair.inFlow ? 0 : mark.column, ' ') + text_.substr(mark.pos, end - mark.pos);
    }

    size_t afterColon(const Pair& pair) const { return checkFound(text_.find(':', pair.key.Mark().pos)) + 1; }

    /// An alias or an anchor, "*name" or "&name", right after the colon; or nothing.
    std::string reference(const Pair& pair, char sign) const {
        const size_t first = text_.find_first_not_of(' ', afterColon(pair));
        return text_.at(first) == sign ? text_.substr(first, text_.find_first_of(" ,}\n", first) - first)
                                       : "";
    }

    size_t entryEnd(const Pair& pair) const {
        if (const std::string alias = reference(pair, '*'); !alias.empty())
            return text_.find(alias, afterColon(pair)) + alias.size();
        const std::string wanted = canonicalForm(pair.value);
        const std::string_view closers = pair.inFlow ? "\n#,}" : "\n#";
        for (size_t end = afterColon(pair); end < text_.size(); ++end) {
            const size_t next = text_.find_first_not_of(" \t", end);
            const bool afterBlank = text_[end - 1] == ' ' || text_[end - 1] == '\t';
            if (afterBlank || closers.find(text_.at(next)) == std::string_view::npos) continue;
            if (canonicalFormOfEntry(entryText(pair, end) + "\n") == wanted) return end;
        }
        throw YAML::Exception(pair.key.Mark(), "its value refers to another");
    }

    std::vector<Comment> commentsIn(const Pair& pair, size_t end) const {
        std::vector<Comment> comments;
        const std::string wanted = canonicalForm(pair.value);
        for (size_t at = text_.find('#', afterColon(pair)); at < end; at = text_.find('#', at + 1)) {
            const size_t stop = std::min(lineEnd(at), end);
            if (canonicalFormOfEntry(entryText(pair, at) + text_.substr(stop, end - stop) + "\n") != wanted)
                continue;
            const size_t first = text_.find_last_not_of(" \t", at - 1) + 1;
            const auto line =
                static_cast<int>(std::ranges::count(std::string_view(text_).substr(0, at), '\n'));
            comments.push_back({line, text_.substr(first, stop - first), first == lineStart(at)});
            at = stop;
        }
        return comments;
    }

    /// Adds "name:" as the last entry of `map`.
    void add(const YAML::Node& map, const std::string& name, bool isSection) {
        if (map.IsMap() && map.Style() == YAML::EmitterStyle::Flow) {
            text_.insert(checkFound(text_.find('{', map.Mark().pos)) + 1,
                         name + (isSection ? ": {}" : ": \"\"") + (map.size() > 0 ? ", " : ""));
            return;
        }
        std::optional<Pair> last;
        for (const auto& item : map) {  // a top-level value goes above the sections
            if (isSection || !last || !item.second.IsMap())
                last.emplace(Pair{item.first, item.second, false});
        }
        const std::string indent(last ? last->key.Mark().column : 0, ' ');
        text_.insert(last ? lineEnd(blockEnd(*last)) + 1 : text_.size(),
                     (isSection ? "\n" : "") + indent + name + ":\n");
    }

    /// As entryEnd, but a section ends with its last setting, which also gets past any alias within it.
    size_t blockEnd(const Pair& pair) const {
        if (!pair.value.IsMap() || pair.value.Style() == YAML::EmitterStyle::Flow) return entryEnd(pair);
        std::optional<Pair> last;
        for (const auto& item : pair.value) last.emplace(Pair{item.first, item.second, false});
        return entryEnd(last.value());
    }

    void addSetting(const std::string& section, const std::string& name) {
        if (section.empty()) return add(load(), name, false);
        const Pair parent = findIn(load(), section).value();
        if (parent.value.IsMap()) return add(parent.value, name, false);
        text_.erase(afterColon(parent), entryEnd(parent) - afterColon(parent));
        if (parent.inFlow) {
            text_.insert(afterColon(parent), fmt::format(" {{{}: \"\"}}", name));
        } else {
            text_.insert(lineEnd(afterColon(parent)) + 1,
                         fmt::format("{:{}}{}:\n", "", parent.key.Mark().column + 2, name));
        }
    }

    void replace(const Pair& pair, const RawValue& entry) {
        const auto* items = std::get_if<TextList>(&entry);
        const bool wasBlock = pair.value.IsSequence() && pair.value.Style() == YAML::EmitterStyle::Block &&
                              reference(pair, '*').empty();
        const bool hasPhrases = items != nullptr && std::ranges::any_of(*items, [](const auto& item) {
                                    return item.find(' ') != std::string::npos;
                                });
        const bool asBlock = items != nullptr && !items->empty() && !pair.inFlow &&
                             (wasBlock || (hasPhrases && pair.value.size() == 0));

        const size_t start = afterColon(pair);
        const size_t end = asBlock ? lineEnd(entryEnd(pair)) : entryEnd(pair);
        const std::string anchor = reference(pair, '&');
        std::vector<Comment> comments = commentsIn(pair, end);
        std::string value = anchor.empty() ? "" : " " + anchor;
        value += asBlock ? blockList(pair, *items, wasBlock, comments) : " " + oneLine(entry);
        text_.replace(start, end - start, value);

        const size_t line = lineStart(pair.key.Mark().pos);
        text_.insert(line, linesAbove(line, comments));
    }

    /// `comments`, each on a line of its own, indented as the one that starts at `line`.
    std::string linesAbove(size_t line, const std::vector<Comment>& comments) const {
        const std::string indent(checkFound(text_.find_first_not_of(' ', line)) - line, ' ');
        std::string lines;
        for (const Comment& comment : comments)
            lines += indent + comment.text.substr(comment.text.find('#')) + "\n";
        return lines;
    }

    void remove(const Pair& pair) {
        size_t start = pair.key.Mark().pos;
        size_t end = pair.inFlow ? entryEnd(pair) : lineEnd(entryEnd(pair));
        const size_t line = lineStart(start);
        const std::string comments = linesAbove(line, commentsIn(pair, end));
        if (pair.inFlow) {  // one of the commas beside it goes too
            const size_t next = checkFound(text_.find_first_not_of(' ', end));
            const size_t previous = checkFound(text_.find_last_not_of(' ', start - 1));
            if (text_[next] == ',') {
                end = checkFound(text_.find_first_not_of(' ', next + 1));
            } else if (text_[previous] == ',') {
                start = previous;
            }
            text_.erase(start, end - start);
        } else {
            text_.erase(line, end + 1 - line);
        }
        text_.insert(line, comments);
    }

    /// An item a line. Each keeps the comments above and beside it, which are taken out of `comments`.
    std::string blockList(const Pair& pair, const TextList& items, bool wasBlock,
                          std::vector<Comment>& comments) const {
        const auto take = [&](int firstLine, int lastLine) {
            std::string taken;
            std::erase_if(comments, [&](const Comment& comment) {
                const bool inside = comment.line >= firstLine && comment.line <= lastLine;
                if (inside) taken += (comment.alone ? "\n" : "") + comment.text;
                return inside;
            });
            return taken;
        };
        const int keyLine = pair.key.Mark().line;
        TextList old;
        std::vector<int> lines{keyLine};  // lines[i + 1] is that of old[i]
        for (size_t i = 0; wasBlock && i < pair.value.size(); ++i) {
            old.push_back(pair.value[i].Scalar());
            lines.push_back(pair.value[i].Mark().line);
        }
        const size_t dash = wasBlock ? checkFound(text_.rfind('-', pair.value[0].Mark().pos - 1)) : 0;
        const std::string indent(wasBlock ? dash - lineStart(dash) : pair.key.Mark().column + 2, ' ');

        std::string text = take(keyLine, keyLine);
        for (size_t i = 0; i < items.size(); ++i) {
            size_t was = std::ranges::find(old, items[i]) - old.begin();
            if (was == old.size() && i < old.size() && std::ranges::count(items, old[i]) == 0)
                was = i;  // edited in place
            if (was < old.size()) text += take(lines[was] + 1, lines[was + 1] - 1);
            text += "\n" + indent + "- " + scalar(items[i]);
            if (was < old.size()) text += take(lines[was + 1], lines[was + 1]);
        }
        return text;
    }

    std::string text_;
};

/// Calls `visit(key, pair)` for each top-level entry, and for each entry of a section.
template <typename Visit>
void forEachEntry(const YAML::Node& root, const Visit& visit) {
    if (!root.IsMap()) return;
    for (const auto& outer : root) {
        visit(outer.first.Scalar(), Pair{outer.first, outer.second, false});
        if (!outer.second.IsMap()) continue;
        for (const auto& inner : outer.second)
            visit(outer.first.Scalar() + "." + inner.first.Scalar(), Pair{inner.first, inner.second, false});
    }
}

/// The canonical form of each setting in `yaml`.
std::map<std::string, std::string> canonicalForms(const std::string& yaml) {
    std::map<std::string, std::string> all;
    forEachEntry(loadYaml(yaml), [&](const std::string& key, const Pair& pair) {
        if (!pair.value.IsMap()) all[key] = canonicalForm(pair.value);
    });
    return all;
}

/// Runs `edit`, which returns nothing if its result has the wrong content, and throws if it fails.
template <typename Edit>
std::string applyEdit(const std::string& key, const Edit& edit) {
    try {
        if (std::optional<std::string> edited = edit()) return *std::move(edited);
        throw BadInput("{} is written in a way that the form cannot change; edit it as YAML", key);
    } catch (const YAML::Exception& error) {
        throw BadInput("{} cannot be changed from the form ({}); edit it as YAML", key, error.msg);
    } catch (const std::out_of_range&) {
        throw BadInput("{} is written in a way that the form cannot change; edit it as YAML", key);
    } catch (const std::bad_optional_access&) {
        throw BadInput("{} cannot be added from the form; edit it as YAML", key);
    }
}

}  // namespace

std::string withSetting(const std::string& yaml, const std::string& key, const RawValue& entry) {
    return applyEdit(key, [&]() -> std::optional<std::string> {
        std::string edited = Splicer(yaml).set(key, entry);
        const auto written = findSetting(loadYaml(edited), key);
        if (written && canonicalForm(written->value) == canonicalForm(YAML::Load(oneLine(entry))))
            return edited;
        return std::nullopt;
    });
}

std::string withoutSetting(const std::string& yaml, const std::string& key) {
    return applyEdit(key, [&]() -> std::optional<std::string> {
        if (!findSetting(loadYaml(yaml), key)) return yaml;
        std::string edited = Splicer(yaml).unset(key);
        auto others = canonicalForms(yaml);
        others.erase(key);
        if (canonicalForms(edited) == others) return edited;
        return std::nullopt;
    });
}

std::map<std::string, int> settingLines(const std::string& yaml) {
    std::map<std::string, int> lines;
    try {
        forEachEntry(loadYaml(yaml), [&](const std::string& key, const Pair& pair) {
            lines.emplace(key, pair.key.Mark().line + 1);
        });
    } catch (const YAML::Exception&) {
        return {};
    }
    return lines;
}

std::string normalizeLineEnds(const std::string& text) {
    return replaceAll(replaceAll(text, "\r\n", "\n"), "\r", "\n");
}

}  // namespace reelsmith
