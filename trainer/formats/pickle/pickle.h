#pragma once

#include <cstdint>
#include <deque>
#include <string_view>
#include <vector>

namespace reelsmith {

/// One value of a pickle. Nothing is imported or called: an object only records its REDUCE and BUILD
/// arguments. Values may be shared or cyclic, so any traversal must bound its work.
struct PickleValue {
    enum class Kind : uint8_t {
        None,
        Bool,        ///< `integer`
        Integer,     ///< `integer`
        BigInteger,  ///< beyond 64 bits; `text` is its little-endian two's complement
        Real,        ///< `real`
        Text,        ///< `text`: UTF-8, or a Python 2 string
        Bytes,       ///< `text`
        Tuple,       ///< `items`
        List,        ///< `items`; also a set
        Dict,        ///< `pairs`
        Global,      ///< the class or function `text` of `module`
        Object,      ///< `callable` on `arguments`, then given any `state`, `items` and `pairs`
        Persistent,  ///< a persistent id, in `arguments`
    };
    using Pair = std::pair<const PickleValue*, const PickleValue*>;

    Kind kind = Kind::None;
    int64_t integer = 0;
    double real = 0;
    std::string_view text;
    std::string_view module;
    std::vector<const PickleValue*> items;
    std::vector<Pair> pairs;
    const PickleValue* callable = nullptr;
    const PickleValue* arguments = nullptr;
    const PickleValue* state = nullptr;

    bool isText(std::string_view wanted) const { return kind == Kind::Text && text == wanted; }
    bool isGlobal(std::string_view inModule, std::string_view name) const {
        return kind == Kind::Global && module == inModule && text == name;
    }

    // These throw BadInput if the value is of another kind, or has too few items.
    int64_t asInteger() const;
    std::string_view asText() const;
    const std::vector<const PickleValue*>& asSequence() const;
    const PickleValue& operator[](size_t index) const;
};

/// The values of one pickle of protocol 2 to 5. Their text points into the bytes that were read.
class Pickle {
public:
    /// Reads the pickle at the start of `bytes`. Throws BadInput.
    explicit Pickle(std::string_view bytes);
    Pickle(const Pickle&) = delete;
    Pickle& operator=(const Pickle&) = delete;
    ~Pickle() = default;

    const PickleValue& root() const { return *root_; }
    /// Every value, including those unreachable from the root.
    const std::deque<PickleValue>& values() const { return values_; }
    /// In bytes. Other data may follow.
    size_t length() const { return length_; }

private:
    std::deque<PickleValue> values_;  // flat ownership, so destruction handles deep nesting and cycles
    const PickleValue* root_ = nullptr;
    size_t length_ = 0;
};

}  // namespace reelsmith
