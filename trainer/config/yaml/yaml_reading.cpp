#include "trainer/config/yaml/yaml_reading.h"

#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <map>
#include <sstream>
#include <utility>

#include "trainer/base/text/strings.h"
#include "trainer/config/problem.h"
#include "trainer/config/yaml/yaml_hints.h"

namespace reelsmith {
namespace {

/// Refuses what would take a reader far more than the text's own size: deep nesting, aliases that repeat too
/// much, long keys, which readers join to each key below them, and a stray comma, at which yaml-cpp finds
/// empty documents until memory runs out.
class YamlLimitChecker : public YAML::EventHandler {
public:
    void OnDocumentStart(const YAML::Mark& mark) override {
        if (std::exchange(previous_, mark.pos) == mark.pos)
            throw YAML::ParserException(mark, "stray punctuation");
        sizes_.clear();
    }
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override { add(mark, anchor, 1); }
    void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
        const auto within = std::ranges::find(open_, anchor, &Collection::anchor);
        if (within != open_.end()) ++within->aliasesWithin;
        const size_t size = within != open_.end() ? 1 : sizes_[anchor];
        repeat(mark, size);
        add(mark, YAML::NullAnchor, size);
    }
    void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  const std::string& value) override {
        add(mark, anchor, tag.size() + value.size());
    }
    void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                         YAML::EmitterStyle::value) override {
        descend({.mark = mark, .anchor = anchor});
    }
    void OnSequenceEnd() override { ascend(); }
    void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t anchor,
                    YAML::EmitterStyle::value) override {
        descend({.mark = mark, .anchor = anchor, .isMap = true});
    }
    void OnMapEnd() override { ascend(); }

private:
    static constexpr size_t deepest = 16;
    static constexpr size_t longestKey = 256;
    static constexpr size_t mostRepeated = size_t{1} << 20U;

    /// Sizes are roughly the bytes that a node would take with its aliases written out.
    struct Collection {
        YAML::Mark mark;
        YAML::anchor_t anchor;
        bool isMap = false;
        size_t children = 0;
        size_t size = 1;
        size_t aliasesWithin = 0;  ///< of itself
    };

    void descend(const Collection& collection) {
        if (open_.size() == deepest)
            throw YAML::ParserException(collection.mark,
                                        fmt::format("it is nested more than {} deep", deepest));
        open_.push_back(collection);
    }

    void ascend() {
        const Collection ended = open_.back();
        open_.pop_back();
        repeat(ended.mark, ended.aliasesWithin * ended.size);
        add(ended.mark, ended.anchor, ended.size);
    }

    void add(const YAML::Mark& mark, YAML::anchor_t anchor, size_t size) {
        if (anchor != YAML::NullAnchor) sizes_[anchor] = size;
        if (open_.empty()) return;
        Collection& parent = open_.back();
        if (parent.isMap && parent.children++ % 2 == 0 && size > longestKey)
            throw YAML::ParserException(mark, fmt::format("a key is longer than {} bytes", longestKey));
        parent.size += size;
    }

    void repeat(const YAML::Mark& mark, size_t size) {
        repeated_ += size;
        if (repeated_ > mostRepeated)
            throw YAML::ParserException(mark, "its aliases repeat too much to be read, more than 1 MiB");
    }

    std::vector<Collection> open_;
    std::map<YAML::anchor_t, size_t> sizes_;
    size_t repeated_ = 0;
    int previous_ = -1;
};

void checkYamlLimits(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    YamlLimitChecker guard;
    while (parser.HandleNextDocument(guard)) {
    }
}

std::vector<YAML::Node> loadDocuments(const std::string& text) {
    checkYamlLimits(text);
    return YAML::LoadAll(text);
}

}  // namespace

YAML::Node loadYaml(const std::string& text) {
    checkYamlLimits(text);
    return YAML::Load(text);
}

YAML::Node loadYamlMap(const std::string& text, const std::string& source) {
    const auto configError = [&](int line, const std::string& message) {
        return ConfigError({{.origin = {source, line}, .message = message}});
    };
    const std::string lines = replaceAll(replaceAll(text, "\r\n", "\n"), "\r", "\n");
    if (looksLikeToml(lines)) {
        throw configError(
            0,
            "this is TOML, as the configs of other trainers are; reelsmith import converts those that "
            "musubi-tuner and diffusion-pipe have for Wan");
    }
    std::vector<YAML::Node> documents;
    try {
        documents = loadDocuments(lines);
    } catch (const YAML::Exception& error) {
        throw configError(error.mark.line + 1,
                          fmt::format("not valid YAML: {}{}", error.msg,
                                      likelyYamlCause(lines, error.mark.line, error.msg)));
    }
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() > 1)
        throw configError(documents[1].Mark().line + 1,
                          "a second YAML document starts here; a config is one");
    if (documents.empty() || !documents[0].IsMap())
        throw configError(1, "expected settings, such as \"recipe: text2video\"");
    return documents[0];
}

RawValue toRawValue(const YAML::Node& node) {
    const auto toText = [](const YAML::Node& item) {
        if (item.IsMap() || item.IsSequence()) {
            throw BadInput(
                "expected a value, but found nested settings; put text that has a colon in quotes");
        }
        if (item.Tag().starts_with('!') && item.Tag() != "!") {
            throw BadInput("YAML reads {} as a tag; put the text in quotes", item.Tag());
        }
        return item.IsNull() ? std::string() : item.Scalar();
    };
    if (!node.IsSequence()) return toText(node);
    TextList items;
    for (const auto& item : node) items.push_back(toText(item));
    return items;
}

}  // namespace reelsmith
