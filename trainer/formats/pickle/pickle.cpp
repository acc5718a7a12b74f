#include "trainer/formats/pickle/pickle.h"

#include <charconv>
#include <cstring>

#include "trainer/formats/io/byte_reader.h"

namespace reelsmith {
namespace {

using Kind = PickleValue::Kind;

/// Each opcode creates at most one value, so this bounds memory too. A tensor takes about 30.
constexpr int64_t maxOpcodes = 5'000'000;

/// Python's pickletools module documents these.
enum class Opcode : uint8_t {
    Mark = '(',
    EmptyTuple = ')',
    Stop = '.',
    Pop = '0',
    PopMark = '1',
    Dup = '2',
    BinBytes = 'B',
    ShortBinBytes = 'C',
    BinFloat = 'G',
    Int = 'I',
    BinInt = 'J',
    BinInt1 = 'K',
    BinInt2 = 'M',
    None = 'N',
    BinPersId = 'Q',
    Reduce = 'R',
    BinString = 'T',
    ShortBinString = 'U',
    BinUnicode = 'X',
    EmptyList = ']',
    Append = 'a',
    Build = 'b',
    Global = 'c',
    Appends = 'e',
    BinGet = 'h',
    LongBinGet = 'j',
    Obj = 'o',
    BinPut = 'q',
    LongBinPut = 'r',
    SetItem = 's',
    Tuple = 't',
    SetItems = 'u',
    EmptyDict = '}',
    Proto = 0x80,
    NewObj = 0x81,
    Tuple1 = 0x85,
    Tuple2 = 0x86,
    Tuple3 = 0x87,
    NewTrue = 0x88,
    NewFalse = 0x89,
    Long1 = 0x8A,
    Long4 = 0x8B,
    ShortBinUnicode = 0x8C,
    BinUnicode8 = 0x8D,
    BinBytes8 = 0x8E,
    EmptySet = 0x8F,
    AddItems = 0x90,
    FrozenSet = 0x91,
    NewObjEx = 0x92,
    StackGlobal = 0x93,
    Memoize = 0x94,
    Frame = 0x95,
    ByteArray8 = 0x96,
};

[[noreturn]] void throwDamagedPickle(std::string_view reason) {
    throw BadInput("its pickle is damaged: {}", reason);
}

class Unpickler {
public:
    Unpickler(ByteReader& input, std::deque<PickleValue>& values) : input_(input), values_(values) {}

    const PickleValue* run() {
        for (int64_t count = 0; count < maxOpcodes; ++count) {
            const auto op = input_.read<Opcode>();
            if (op == Opcode::Stop) return pop();
            step(op);
        }
        throw BadInput("its pickle has more than {} instructions", maxOpcodes);
    }

private:
    using Items = std::vector<const PickleValue*>;

    void step(Opcode op) {
        switch (op) {
            case Opcode::Proto: return expectProtocol(input_.read<uint8_t>());
            case Opcode::Frame: return void(input_.take(8));  // only a hint for buffering
            case Opcode::Mark: return marks_.push_back(stack_.size());
            case Opcode::Pop: return !marks_.empty() && depth() == 0 ? marks_.pop_back() : void(pop());
            case Opcode::PopMark: return void(popToMark());
            case Opcode::Dup: return stack_.push_back(top());

            case Opcode::BinPut: return memoPut(input_.read<uint8_t>());
            case Opcode::LongBinPut: return memoPut(input_.read<uint32_t>());
            case Opcode::Memoize: return memoPut(memo_.size());
            case Opcode::BinGet: return memoGet(input_.read<uint8_t>());
            case Opcode::LongBinGet: return memoGet(input_.read<uint32_t>());

            case Opcode::None: return push({});
            case Opcode::NewTrue: return push({.kind = Kind::Bool, .integer = 1});
            case Opcode::NewFalse: return push({.kind = Kind::Bool});
            case Opcode::BinInt: return pushInteger(input_.read<int32_t>());
            case Opcode::BinInt1: return pushInteger(input_.read<uint8_t>());
            case Opcode::BinInt2: return pushInteger(input_.read<uint16_t>());
            case Opcode::Int: return pushDecimal(input_.line());  // Python 2, beyond 32 bits
            case Opcode::Long1: return pushLong(readLengthPrefixed<uint8_t>());
            case Opcode::Long4: return pushLong(readLengthPrefixed<uint32_t>());
            case Opcode::BinFloat: return pushBigEndianReal(input_.read<uint64_t>());

            case Opcode::ShortBinString:
            case Opcode::ShortBinUnicode:
                return push({.kind = Kind::Text, .text = readLengthPrefixed<uint8_t>()});
            case Opcode::BinString:
            case Opcode::BinUnicode:
                return push({.kind = Kind::Text, .text = readLengthPrefixed<uint32_t>()});
            case Opcode::BinUnicode8:
                return push({.kind = Kind::Text, .text = readLengthPrefixed<uint64_t>()});
            case Opcode::ShortBinBytes:
                return push({.kind = Kind::Bytes, .text = readLengthPrefixed<uint8_t>()});
            case Opcode::BinBytes: return push({.kind = Kind::Bytes, .text = readLengthPrefixed<uint32_t>()});
            case Opcode::BinBytes8:
            case Opcode::ByteArray8:
                return push({.kind = Kind::Bytes, .text = readLengthPrefixed<uint64_t>()});

            case Opcode::EmptyTuple: return push({.kind = Kind::Tuple});
            case Opcode::Tuple1: return push({.kind = Kind::Tuple, .items = popLast(1)});
            case Opcode::Tuple2: return push({.kind = Kind::Tuple, .items = popLast(2)});
            case Opcode::Tuple3: return push({.kind = Kind::Tuple, .items = popLast(3)});
            case Opcode::Tuple: return push({.kind = Kind::Tuple, .items = popToMark()});
            case Opcode::EmptyList:
            case Opcode::EmptySet: return push({.kind = Kind::List});
            case Opcode::FrozenSet: return push({.kind = Kind::List, .items = popToMark()});
            case Opcode::EmptyDict: return push({.kind = Kind::Dict});
            case Opcode::Append: return append(popLast(1));
            case Opcode::Appends:
            case Opcode::AddItems: return append(popToMark());
            case Opcode::SetItem: return setItems(popLast(2));
            case Opcode::SetItems: return setItems(popToMark());

            case Opcode::Global: return pushGlobalFromLines();
            case Opcode::StackGlobal: return pushGlobal(popLast(2));
            case Opcode::Reduce:
            case Opcode::NewObj: return pushObject(popLast(2));
            case Opcode::NewObjEx: return pushObject(popLast(3));  // without its keyword arguments
            case Opcode::Obj: return pushClassicObject(popToMark());
            case Opcode::Build: return setState(pop());
            case Opcode::BinPersId: return push({.kind = Kind::Persistent, .arguments = pop()});
            default:
                throwDamagedPickle(
                    fmt::format("the instruction {:#04x} is not known", static_cast<unsigned>(op)));
        }
    }

    static void expectProtocol(int protocol) {
        if (protocol > 5) throw BadInput("its pickle has protocol {}, and 5 is the newest known", protocol);
    }

    template <typename Length>
    std::string_view readLengthPrefixed() {
        return input_.take(input_.read<Length>());
    }

    /// The values above the latest mark, which are all that an instruction may take.
    size_t depth() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }

    PickleValue* top() const {
        if (depth() == 0) throwDamagedPickle("a value is missing");
        return stack_.back();
    }

    const PickleValue* pop() { return popLast(1).front(); }

    Items popLast(size_t count) {
        if (count > depth()) throwDamagedPickle("a value is missing");
        Items items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
        stack_.resize(stack_.size() - count);
        return items;
    }

    Items popToMark() {
        if (marks_.empty()) throwDamagedPickle("a mark is missing");
        Items items = popLast(depth());
        marks_.pop_back();
        return items;
    }

    void memoPut(size_t slot) {
        if (slot > memo_.size() + 1) throwDamagedPickle("its memo skips ahead");  // Python 2 counts from 1
        memo_.resize(std::max(memo_.size(), slot + 1));
        memo_[slot] = top();
    }

    void memoGet(size_t slot) {
        if (slot >= memo_.size() || memo_[slot] == nullptr)
            throwDamagedPickle("it refers to a value that it lacks");
        stack_.push_back(memo_[slot]);
    }

    void push(PickleValue value) { stack_.push_back(&values_.emplace_back(std::move(value))); }
    void pushInteger(int64_t value) { push({.kind = Kind::Integer, .integer = value}); }

    void pushBigEndianReal(uint64_t bits) {
        push({.kind = Kind::Real, .real = std::bit_cast<double>(__builtin_bswap64(bits))});
    }

    void pushDecimal(std::string_view digits) {
        int64_t value = 0;
        if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc())
            throwDamagedPickle("a number is malformed");
        pushInteger(value);
    }

    void pushLong(std::string_view bytes) {
        if (bytes.size() > sizeof(int64_t)) return push({.kind = Kind::BigInteger, .text = bytes});
        int64_t value = !bytes.empty() && static_cast<int8_t>(bytes.back()) < 0 ? -1 : 0;  // extends the sign
        std::memcpy(&value, bytes.data(), bytes.size());
        pushInteger(value);
    }

    void pushGlobalFromLines() {
        const std::string_view module = input_.line();
        push({.kind = Kind::Global, .text = input_.line(), .module = module});
    }

    void pushGlobal(const Items& names) {
        push({.kind = Kind::Global, .text = names[1]->asText(), .module = names[0]->asText()});
    }

    void pushObject(const Items& call) {
        if (call[1]->kind != Kind::Tuple) throwDamagedPickle("a call has no arguments");
        push({.kind = Kind::Object, .callable = call[0], .arguments = call[1]});
    }

    void pushClassicObject(const Items& call) {
        if (call.empty()) throwDamagedPickle("a value is missing");
        push({.kind = Kind::Tuple, .items = {call.begin() + 1, call.end()}});
        pushObject({call.front(), pop()});
    }

    /// The top value, which must be a `kind`, or an object that may act as one.
    PickleValue& receiver(Kind kind) const {
        if (top()->kind != kind && top()->kind != Kind::Object)
            throwDamagedPickle("it adds to what cannot be added to");
        return *top();
    }

    void append(const Items& items) {
        Items& list = receiver(Kind::List).items;
        list.insert(list.end(), items.begin(), items.end());
    }

    void setItems(const Items& items) {
        if (items.size() % 2 != 0) throwDamagedPickle("a key has no value");
        PickleValue& dict = receiver(Kind::Dict);
        for (size_t i = 0; i < items.size(); i += 2) dict.pairs.emplace_back(items[i], items[i + 1]);
    }

    void setState(const PickleValue* state) { receiver(Kind::Object).state = state; }

    ByteReader& input_;
    std::deque<PickleValue>& values_;
    std::vector<PickleValue*> stack_;
    std::vector<size_t> marks_;  // heights of the stack
    std::vector<PickleValue*> memo_;
};

}  // namespace

int64_t PickleValue::asInteger() const {
    if (kind != Kind::Integer) throwDamagedPickle("expected a whole number");
    return integer;
}

std::string_view PickleValue::asText() const {
    if (kind != Kind::Text) throwDamagedPickle("expected text");
    return text;
}

const std::vector<const PickleValue*>& PickleValue::asSequence() const {
    if (kind != Kind::Tuple && kind != Kind::List) throwDamagedPickle("expected a tuple or a list");
    return items;
}

const PickleValue& PickleValue::operator[](size_t index) const {
    if (index >= asSequence().size()) throwDamagedPickle("a tuple is too short");
    return *items[index];
}

Pickle::Pickle(std::string_view bytes) {
    ByteReader input(bytes);
    root_ = Unpickler(input, values_).run();
    length_ = input.position();
}

}  // namespace reelsmith
