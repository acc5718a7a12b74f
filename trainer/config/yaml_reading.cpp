#include "trainer/config/yaml_reading.h"

#include <yaml-cpp/eventhandler.h>

#include <sstream>
#include <utility>

#include "trainer/base/strings.h"
#include "trainer/config/problem.h"

namespace reelsmith {
namespace {

/// What editors, web pages and chat programs leave in text, and the parser's own message does not name.
std::string_view likelyCause(const std::string& text) {
    const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
    if (has("```")) return "; remove the ``` lines";
    if (has("\n\t")) return "; indent with spaces, not tabs";
    return has("\u00A0") ? "; the file has no-break spaces, which must be retyped as plain ones" : "";
}

/// Refuses deep nesting, and a stray comma, at which yaml-cpp finds empty documents until memory runs out.
class ShapeGuard : public YAML::EventHandler {
public:
    void OnDocumentStart(const YAML::Mark& mark) override {
        if (std::exchange(previous_, mark.pos) == mark.pos)
            throw YAML::ParserException(mark, "stray punctuation");
    }
    void OnDocumentEnd() override {}
    void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
    void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
    void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
    void OnSequenceStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                         YAML::EmitterStyle::value) override {
        descend(mark);
    }
    void OnSequenceEnd() override { --depth_; }
    void OnMapStart(const YAML::Mark& mark, const std::string&, YAML::anchor_t,
                    YAML::EmitterStyle::value) override {
        descend(mark);
    }
    void OnMapEnd() override { --depth_; }

private:
    static constexpr int deepest = 16;

    void descend(const YAML::Mark& mark) {
        if (++depth_ > deepest)
            throw YAML::ParserException(mark, fmt::format("it is nested more than {} deep", deepest));
    }

    int depth_ = 0;
    int previous_ = -1;
};

std::vector<YAML::Node> loadDocuments(const std::string& text) {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    ShapeGuard guard;
    while (parser.HandleNextDocument(guard)) {
    }
    return YAML::LoadAll(text);
}

}  // namespace

YAML::Node loadYamlMap(const std::string& text, const std::string& source) {
    const auto fault = [&](int line, const std::string& message) {
        return ConfigError({{.origin = {source, line}, .message = message}});
    };
    std::vector<YAML::Node> documents;
    try {
        documents = loadDocuments(replaceAll(replaceAll(text, "\r\n", "\n"), "\r", "\n"));
    } catch (const YAML::Exception& error) {
        throw fault(error.mark.line + 1, fmt::format("not valid YAML: {}{}", error.msg, likelyCause(text)));
    }
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() > 1)
        throw fault(documents[1].Mark().line + 1, "a second YAML document starts here; a config is one");
    if (documents.empty() || !documents[0].IsMap())
        throw fault(1, "expected settings, such as \"recipe: text2video\"");
    return documents[0];
}

Entry toEntry(const YAML::Node& node) {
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
