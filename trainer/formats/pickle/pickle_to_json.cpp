#include "trainer/formats/pickle/pickle_to_json.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>

namespace reelsmith {
namespace {

using Kind = PickleValue::Kind;

constexpr int maxDepth = 16;
constexpr int64_t maxArrayElements = 10'000'000;

/// NumPy 2 has moved numpy.core to numpy._core.
bool isNumpy(const PickleValue& value, std::string_view name) {
    return value.kind == Kind::Global && value.text == name &&
           (value.module == "numpy" || value.module.starts_with("numpy.core.") ||
            value.module.starts_with("numpy._core."));
}

bool isAllowedGlobal(const PickleValue& global) {
    constexpr std::array names{"_reconstruct", "_frombuffer", "ndarray", "dtype", "scalar"};
    return std::ranges::any_of(names, [&](const char* name) { return isNumpy(global, name); }) ||
           global.isGlobal("collections", "OrderedDict") || global.isGlobal("_codecs", "encode") ||
           global.isGlobal("__builtin__", "bytes");
}

/// Protocol 2 has no bytes type: it pickles them as _codecs.encode(text, "latin1").
std::string bytesOf(const PickleValue& value) {
    if (value.kind == Kind::Bytes || value.kind == Kind::Text) return std::string(value.text);
    if (value.kind != Kind::Object) throw BadInput("one of its arrays does not hold numbers");
    if (value.callable->isGlobal("__builtin__", "bytes")) return {};
    const std::string_view text = (*value.arguments)[0].asText();
    std::string bytes;
    for (size_t i = 0; i < text.size(); ++i) {
        const auto lead = static_cast<uint8_t>(text[i]);
        const bool isPair = lead >= 0xC0 && i + 1 < text.size();
        bytes += static_cast<char>(isPair ? (lead << 6U) | (static_cast<uint8_t>(text[++i]) & 0x3FU) : lead);
    }
    return bytes;
}

double fromHalf(uint64_t bits) {
    const auto exponent = static_cast<int>((bits >> 10U) & 31U);
    const auto fraction = static_cast<double>(bits & 1023U);
    const double size = exponent == 31  ? NAN
                        : exponent == 0 ? std::ldexp(fraction, -24)
                                        : std::ldexp(fraction + 1024, exponent - 25);
    return (bits >> 15U) == 0 ? size : -size;
}

/// A NumPy dtype, such as "f8".
struct NumpyDType {
    explicit NumpyDType(const PickleValue& type) {
        if (type.kind != Kind::Object || type.state == nullptr)
            throw BadInput("one of its arrays has no type");
        const std::string_view name = (*type.arguments)[0].asText();
        constexpr std::array known{"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"};
        if (std::ranges::find(known, name) == known.end())
            throw BadInput("it has an array of the type {:.20}, and only numbers are read", name);
        kind = name[0];
        size = name[1] - '0';
        bigEndian = (*type.state)[1].isText(">");
    }

    double read(const char* bytes) const {
        uint64_t bits = 0;
        std::memcpy(&bits, bytes, size);
        const auto spare = static_cast<unsigned>(64 - 8 * size);
        if (bigEndian) bits = __builtin_bswap64(bits) >> spare;
        if (kind == 'i')
            return std::ldexp(static_cast<double>(static_cast<int64_t>(bits << spare)),
                              -static_cast<int>(spare));
        if (kind != 'f') return static_cast<double>(bits);
        if (size == 2) return fromHalf(bits);
        return size == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
    }

    char kind;
    int64_t size;
    bool bigEndian;
};

struct Axis {
    int64_t length;
    int64_t step;  ///< in bytes
};

nlohmann::json toNestedLists(std::span<const Axis> axes, const NumpyDType& type, const char* first) {
    if (axes.empty()) return type.read(first);
    nlohmann::json::array_t items(axes[0].length);
    for (int64_t i = 0; i < axes[0].length; ++i)
        items[i] = toNestedLists(axes.subspan(1), type, first + i * axes[0].step);
    return items;
}

}  // namespace

PickleToJson::PickleToJson(const Pickle& pickle) {
    for (const PickleValue& value : pickle.values()) {
        if (value.kind == Kind::Global && !isAllowedGlobal(value)) {
            throw BadInput("it holds a {:.60}.{:.60}, and only plain containers and NumPy arrays are read",
                           value.module, value.text);
        }
    }
}

void PickleToJson::consumeBudget(int64_t values) {
    valuesLeft_ -= values;
    if (valuesLeft_ < 0) throw BadInput("it unfolds into too many values");
}

nlohmann::json PickleToJson::convert(const PickleValue& value, int depth) {
    if (depth > maxDepth) throw BadInput("it is nested more than {} deep", maxDepth);
    consumeBudget(16 + std::ssize(value.text));
    nlohmann::json result;
    switch (value.kind) {
        case Kind::Bool: return value.integer != 0;
        case Kind::Integer: return value.integer;
        case Kind::Real: return value.real;
        case Kind::Text: return value.text;
        case Kind::Tuple:
        case Kind::List:
            result = nlohmann::json::array();
            for (const PickleValue* item : value.items) result.push_back(convert(*item, depth + 1));
            return result;
        case Kind::Dict:
        case Kind::Object: return convertObject(value, depth);
        default: return result;
    }
}

nlohmann::json PickleToJson::convertObject(const PickleValue& object, int depth) {
    if (object.kind == Kind::Object) {
        const PickleValue& arguments = *object.arguments;
        if (isNumpy(*object.callable, "_reconstruct") && object.state != nullptr) {
            const PickleValue& state = *object.state;
            return convertArray(state[1], state[2], state[4], state[3].integer != 0);
        }
        if (isNumpy(*object.callable, "_frombuffer"))
            return convertArray(arguments[2], arguments[1], arguments[0], arguments[3].isText("F"));
        if (isNumpy(*object.callable, "scalar"))
            return convertArray({.kind = Kind::Tuple}, arguments[0], arguments[1], false);
    }
    nlohmann::json result = nlohmann::json::object();
    for (const auto& [key, item] : object.pairs) {
        consumeBudget(1 + std::ssize(key->text));
        if (key->kind == Kind::Text) result[std::string(key->text)] = convert(*item, depth + 1);
    }
    return result;
}

nlohmann::json PickleToJson::convertArray(const PickleValue& shape, const PickleValue& type,
                                          const PickleValue& data, bool fortranOrder) {
    const NumpyDType numbers(type);
    std::vector<Axis> axes(shape.asSequence().size());
    int64_t bytesNeeded = numbers.size;
    int64_t places = 1;  // counts the lists of an empty array too
    for (size_t i = 0; i < axes.size(); ++i) {
        const size_t axis = fortranOrder ? i : axes.size() - 1 - i;
        const int64_t length = shape[axis].asInteger();
        if (length < 0 || length > maxArrayElements / places || i > maxDepth)
            throw BadInput("one of its arrays is too large");
        axes[axis] = {length, bytesNeeded};
        bytesNeeded *= length;
        places *= std::max<int64_t>(length, 1);
    }
    consumeBudget(places);
    const std::string bytes = bytesOf(data);
    if (std::ssize(bytes) != bytesNeeded) throw BadInput("one of its arrays has the wrong number of bytes");
    if (bytes.empty()) {
        for (Axis& axis : axes) axis.step = 0;
    }
    return toNestedLists(axes, numbers, bytes.data());
}

}  // namespace reelsmith
