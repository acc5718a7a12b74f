#include "trainer/config/import/shell_commands.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "trainer/base/errors.h"
#include "trainer/base/text/strings.h"
#include "trainer/config/problem.h"
#include "trainer/config/schema.h"

namespace reelsmith {
namespace {

/// Variables that double each other can make a short script endless.
constexpr size_t maxExpandedBytes = size_t{4} << 20U;
constexpr int maxNesting = 16;

bool isIn(char letter, std::string_view letters) {
    return letters.find(letter) != std::string_view::npos;
}

bool isAmong(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
}

size_t nameLength(std::string_view text) {
    const auto isOfName = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    return std::ranges::find_if_not(text, isOfName) - text.begin();
}

/// The fields that one word of the script expands to.
class Fields {
public:
    void append(std::string_view text) {
        if (!std::exchange(isOpen_, true)) all.emplace_back();
        all.back() += text;
    }
    void appendSplit(std::string_view text) {
        for (const char letter : text) isIn(letter, " \t\n") ? close() : append({&letter, 1});
    }
    void close() { isOpen_ = false; }

    TextList all;

private:
    bool isOpen_ = false;
};

class ShellParser {
public:
    ShellParser(std::string_view script, std::string source) : rest_(script), source_(std::move(source)) {}

    std::vector<ShellCommand> read() && {
        while (skipBlanks(), !rest_.empty()) {
            if (take("&&") || take("||")) {
                endCommand();
                isConditional_ = true;
            } else if (take(";;")) {
                endCommand();
                forgetBranch();
            } else if (!skipRedirection()) {
                isIn(rest_.front(), "\n;&|()") ? readSeparator() : readWordOfCommand();
            }
        }
        endCommand();
        return std::move(commands_);
    }

private:
    char next() {
        const char letter = rest_.front();
        rest_.remove_prefix(1);
        line_ += letter == '\n' ? 1 : 0;
        return letter;
    }

    bool take(std::string_view text) {
        if (!rest_.starts_with(text)) return false;
        for (size_t i = 0; i < text.size(); ++i) next();
        return true;
    }

    std::string takeUntil(char end) {
        std::string text;
        while (!rest_.empty() && rest_.front() != end) text += next();
        return text;
    }

    [[noreturn]] void reject(int line, const std::string& message) const {
        throw ConfigError({{.origin = {source_, line}, .message = message}});
    }

    void expectMore(int line, char opening) const {
        if (rest_.empty()) reject(line, fmt::format("this {} is never closed", opening));
    }

    /// What follows `opening`, up to its partner.
    std::string takeEnclosed(char opening, char closing) {
        std::string text;
        for (int depth = 1, line = line_;;) {
            expectMore(line, opening);
            const char letter = next();
            depth += letter == closing ? -1 : letter == opening ? 1 : 0;
            if (depth == 0) return text;
            text += letter;
        }
    }

    /// A line continuation. Trailing blanks after the backslash are allowed.
    bool takeContinuation() {
        const size_t end = rest_.find_first_not_of(" \t", 1);
        return rest_.starts_with('\\') && end != std::string_view::npos && rest_[end] == '\n' &&
               take(rest_.substr(0, end + 1));
    }

    void skipBlanks() {
        while (take(" ") || take("\t") || takeContinuation()) {
        }
        if (rest_.starts_with('#')) takeUntil('\n');
    }

    bool skipRedirection() {
        const size_t sign = rest_.starts_with('&') ? 1 : rest_.find_first_not_of("0123456789");
        if (sign >= rest_.size() || !isIn(rest_[sign], "<>")) return false;
        rest_.remove_prefix(sign);
        const bool opensDocument = !take("<<<") && take("<<");
        while (!rest_.empty() && isIn(rest_.front(), "<>&- \t")) next();
        const TextList target = readWord(false);
        if (opensDocument && !target.empty()) documentEnd_ = target.front();
        return true;
    }

    void readSeparator() {
        const char separator = next();
        if (separator == '\n' && command_.empty() && !hasAssigned_ && isConditional_)
            return;  // it goes on below
        endCommand();
        isConditional_ = false;
        while (separator == '\n' && documentEnd_ && !rest_.empty()) {
            if (trimmed(takeUntil('\n')) == *documentEnd_) documentEnd_.reset();
            take("\n");
        }
    }

    void readWordOfCommand() {
        const size_t length = nameLength(rest_);
        const std::string_view after = rest_.substr(length);
        if (command_.empty() && length > 0 && (after.starts_with('=') || after.starts_with("+=")))
            return readAssignment(length);
        const int line = line_;
        for (std::string& word : readWord(true)) {
            if (!command_.empty() || !followKeyword(word)) command_.push_back({std::move(word), line});
        }
    }

    bool followKeyword(const std::string& word) {
        if (isAmong(word, {"else", "elif", "fi", "done", "esac"})) forgetBranch();
        if (isAmong(word, {"fi", "done", "esac"}) && !branches_.empty()) branches_.pop_back();
        if (isAmong(word, {"if", "do", "case"})) branches_.emplace_back();
        return isAmong(word, {"export", "readonly", "local", "declare", "then", "else", "do", "{"});
    }

    void forgetBranch() {
        if (branches_.empty()) return;
        for (const std::string& name : std::exchange(branches_.back(), {})) variables_[name].reset();
    }

    void readAssignment(size_t length) {
        const std::string name(rest_.substr(0, length));
        rest_.remove_prefix(length);
        const bool appends = take("+");
        take("=");
        const bool isArray = take("(");
        TextList value = isArray ? readArray() : readWord(false);
        if (value.empty() && !isArray) value = {""};
        if (appends && variables_.contains(name)) {
            TextList before = variables_[name].value_or(TextList{"${" + name + "}"});
            if (!isArray && !before.empty()) {
                before.front() += value.front();
            } else {
                before.insert(before.end(), value.begin(), value.end());
            }
            value = std::move(before);
        }
        hasAssigned_ = true;
        variables_[name] = isConditional_ ? std::nullopt : std::optional(std::move(value));
        if (!branches_.empty()) branches_.back().insert(name);
    }

    TextList readArray() {
        TextList items;
        for (const int line = line_; skipBlanks(), !take(")");) {
            expectMore(line, '(');
            if (isIn(rest_.front(), "\n;&|(<>")) {
                next();
            } else {
                std::ranges::move(readWord(true), std::back_inserter(items));
            }
        }
        return items;
    }

    /// `splits`: blanks in the values of unquoted variables separate words.
    TextList readWord(bool splits) {
        Fields fields;
        while (!rest_.empty() && !isIn(rest_.front(), " \t\n;&|()<>")) {
            if (take("'")) {
                fields.append(takeEnclosed('\'', '\''));
            } else if (take("\"")) {
                readQuoted(fields);
            } else if (!takeContinuation()) {
                if (rest_.size() > 1 && take("\\")) {
                    fields.append(std::string(1, next()));
                } else {
                    readLetter(fields, splits);
                }
            }
        }
        return std::move(fields.all);
    }

    void readQuoted(Fields& fields) {
        if (rest_.starts_with('"')) fields.append("");
        for (const int line = line_; !take("\"");) {
            expectMore(line, '"');
            if (take("\\\n")) continue;
            if (rest_.size() > 1 && isIn(rest_[1], "\"\\$`") && take("\\")) {
                fields.append(std::string(1, next()));
            } else {
                readLetter(fields, false);
            }
        }
    }

    /// Reads one character, or the expansion that it begins.
    void readLetter(Fields& fields, bool splits) {
        if (take("`")) return fields.append("${" + takeEnclosed('`', '`') + "}");
        if (take("$(")) return fields.append("${" + takeEnclosed('(', ')') + "}");
        if (take("${")) return expand(takeEnclosed('{', '}'), fields, splits);
        if (take("$@") || take("$*")) return;
        const size_t length = rest_.starts_with('$') ? nameLength(rest_.substr(1)) : 0;
        if (length == 0) return fields.append(std::string(1, next()));
        const std::string name(rest_.substr(1, length));
        rest_.remove_prefix(1 + length);
        expand(name, fields, splits);
    }

    /// `expression` is NAME, NAME[@] or NAME:-DEFAULT. The script's own arguments count as not given.
    void expand(const std::string& expression, Fields& fields, bool splits) {
        if (expression.starts_with('@')) return;
        const std::string name = expression.substr(0, nameLength(expression));
        const std::string_view form = std::string_view(expression).substr(name.size());
        const auto variable = variables_.find(name);
        const bool isUnset = variable == variables_.end() || variable->second == TextList{""};
        const bool hasDefault = form.starts_with(":-") || form.starts_with(":=");
        if (isUnset && hasDefault) return expandDefault(form.substr(2), fields, splits);
        if (variable == variables_.end() && expression == "HOME" && fields.all.empty())
            return fields.append("~");
        if (variable == variables_.end() || !variable->second ||
            (!hasDefault && !isAmong(form, {"", "[@]", "[*]"})))
            return fields.append("${" + expression + "}");
        for (bool isFirst = true; const std::string& item : *variable->second) {
            expanded_ += item.size() + 1;
            if (expanded_ > maxExpandedBytes) reject(line_, "its variables repeat too much to be read");
            if (!std::exchange(isFirst, false)) fields.close();
            splits ? fields.appendSplit(item) : fields.append(item);
        }
    }

    void expandDefault(std::string_view text, Fields& fields, bool splits) {
        if (++nesting_ > maxNesting) reject(line_, "its defaults nest too deeply to be read");
        const std::string_view after = std::exchange(rest_, text);
        const int line = line_;
        Fields inner;
        while (!rest_.empty())
            isIn(rest_.front(), "\"'") ? static_cast<void>(next()) : readLetter(inner, false);
        for (const std::string& item : inner.all) splits ? fields.appendSplit(item) : fields.append(item);
        rest_ = after;
        line_ = line;
        --nesting_;
    }

    void endCommand() {
        if (!command_.empty()) commands_.push_back(std::exchange(command_, {}));
        hasAssigned_ = false;
    }

    std::string_view rest_;
    std::string source_;
    int line_ = 1;
    std::vector<ShellCommand> commands_;
    ShellCommand command_;
    std::map<std::string, std::optional<TextList>> variables_;  // nullopt: set to an unknown value
    std::vector<std::set<std::string>> branches_;               // what each open one has set
    std::optional<std::string> documentEnd_;
    bool isConditional_ = false;  // after && or ||
    bool hasAssigned_ = false;
    size_t expanded_ = 0;
    int nesting_ = 0;
};

}  // namespace

std::vector<ShellCommand> readShellCommands(std::string_view script, const std::string& source) {
    const std::string text = replaceAll(replaceAll(std::string(script), "\r\n", "\n"), "\r", "\n");
    return ShellParser(text, source).read();
}

}  // namespace reelsmith
