#pragma once

#include "trainer/base/io/files.h"
#include "trainer/config/import/foreign_config.h"

namespace reelsmith {

/// How one key of a foreign config was imported.
struct ImportNote {
    /// In the order reported, most important first.
    enum class Kind : uint8_t { Unsupported, Unknown, Renamed, NoEffect };

    Kind kind = Kind::Unknown;
    std::string key;
    int line = 0;  ///< 0 for a default of the other program that the file does not mention
    std::string text;
    std::string file;  ///< empty unless the key is in a file that the config names
};

/// Converts a foreign config into the settings of one recipe, and records a note for every key. Each
/// `defaultValue` is the other program's default, which is carried over too, since ours may differ. Members
/// throw ConfigError for a value of the wrong type, and blame the foreign key.
class ConfigConverter {
public:
    using Default = std::optional<RawValue>;

    /// What one dataset or prompt asks for, by `key` or by its default.
    struct Request {
        std::string key;
        RawValue entry;
    };

    ConfigConverter(const ForeignConfig& foreign, const Schema& schema)
        : foreign_(foreign), schema_(schema) {}

    // Reading a key records no note.
    bool has(const std::string& key) const { return foreign_.has(key); }
    std::string text(const std::string& key, const std::string& defaultValue = {}) const;
    /// One value stands for a list of one.
    TextList list(const std::string& key, const TextList& defaultValue = {}) const;
    bool flag(const std::string& key, bool defaultValue) const;
    double number(const std::string& key, double defaultValue) const;
    std::vector<double> numbers(const std::string& key, const TextList& defaultValue = {}) const;
    /// Throws unless it is a whole number from `min` up.
    int64_t integer(const std::string& key, int64_t defaultValue, int64_t min = 0) const;
    /// Whether it is given as anything but false, 0 or nothing.
    bool isOn(const std::string& key) const;
    /// The first of `keys` that is given, or else the first.
    std::string firstGiven(const TextList& keys) const;
    /// "key.0", "key.1" and so on, for a list of maps or of lists.
    TextList items(const std::string& key) const;
    /// `key`, if it has a value, and the keys below it.
    TextList keysIn(const std::string& key) const;
    const ForeignConfig& foreign() const { return foreign_; }

    /// The setting `to` takes the value of `from` as it is.
    void rename(const std::string& from, const std::string& to, const Default& defaultValue = {});
    /// The setting `to` takes a value computed from the keys `from`, if any.
    void derive(const TextList& from, const std::string& to, const RawValue& entry,
                const std::string& remark = {});
    /// For what is one setting here, and there one for each dataset or prompt. The first request is granted,
    /// and those that differ from it are not supported.
    void deriveShared(const std::vector<Request>& requests, const std::string& to,
                      const std::string& remark = {});
    /// The keys `from` went to something other than a setting.
    void carry(const TextList& from, const std::string& destination);
    void noEffect(const TextList& keys, const std::string& reason);
    /// What `key` asks for, even by its default, is not supported.
    void unsupported(const std::string& key, const std::string& reason);
    /// For a key of which only one value is supported. With no `defaultValue`, leaving it out is fine too.
    void expect(const std::string& key, const RawValue& supported, const Default& defaultValue = {});
    /// For keys and sections that are supported only while they are off.
    void expectOff(const TextList& keys, const std::string& reason);
    /// Leaves something for the user to fill in.
    void ask(const std::string& key, const std::string& message);
    /// The CSV list of sources that data.path is to name.
    void setSourceList(std::string text) { sourceList_ = std::move(text); }
    [[noreturn]] void reject(const std::string& key, const std::string& message) const;

    const std::map<std::string, RawValue>& entries() const { return entries_; }
    const std::vector<Problem>& questions() const { return questions_; }
    const std::string& sourceList() const { return sourceList_; }
    /// By kind, file and line. Keys without a note are reported as unknown.
    std::vector<ImportNote> notes() const;

private:
    Default find(const std::string& key, const Default& defaultValue) const;
    Value parse(const std::string& key, const Setting& setting, const RawValue& entry) const;
    void note(ImportNote::Kind kind, const std::string& key, const std::string& text);

    const ForeignConfig& foreign_;
    const Schema& schema_;
    std::map<std::string, RawValue> entries_;
    std::map<std::string, ImportNote> notes_;
    std::vector<Problem> questions_;
    std::string sourceList_;
    mutable TextList knownKeys_;  ///< every key looked up, for typo suggestions
};

}  // namespace reelsmith
