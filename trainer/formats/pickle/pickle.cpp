#include "trainer/formats/pickle/pickle.h"

#include <charconv>
#include <cstring>

#include "trainer/formats/io/byte_reader.h"

namespace reelsmith {
namespace {

using Kind = PickleValue::Kind;

/// Each instruction makes one value at most, so this bounds memory too. A tensor takes about 30.
constexpr int64_t mostInstructions = 5'000'000;

/// Python's pickletools module documents these.
enum class Op : uint8_t {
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

[[noreturn]] void damaged(std::string_view fault) {
    throw BadInput("its pickle is damaged: {}", fault);
}

class Machine {
public:
    Machine(ByteReader& input, std::deque<PickleValue>& values) : input_(input), values_(values) {}

    const PickleValue* run() {
        for (int64_t count = 0; count < mostInstructions; ++count) {
            const auto op = input_.read<Op>();
            if (op == Op::Stop) return pop();
            step(op);
        }
        throw BadInput("its pickle has more than {} instructions", mostInstructions);
    }

private:
    using Items = std::vector<const PickleValue*>;

    void step(Op op) {
        switch (op) {
            case Op::Proto: return expectProtocol(input_.read<uint8_t>());
            case Op::Frame: return void(input_.take(8));  // only a hint for buffering
            case Op::Mark: return marks_.push_back(stack_.size());
            case Op::Pop: return !marks_.empty() && depth() == 0 ? marks_.pop_back() : void(pop());
            case Op::PopMark: return void(popToMark());
            case Op::Dup: return stack_.push_back(top());

            case Op::BinPut: return remember(input_.read<uint8_t>());
            case Op::LongBinPut: return remember(input_.read<uint32_t>());
            case Op::Memoize: return remember(memo_.size());
            case Op::BinGet: return recall(input_.read<uint8_t>());
            case Op::LongBinGet: return recall(input_.read<uint32_t>());

            case Op::None: return push({});
            case Op::NewTrue: return push({.kind = Kind::Bool, .integer = 1});
            case Op::NewFalse: return push({.kind = Kind::Bool});
            case Op::BinInt: return pushInteger(input_.read<int32_t>());
            case Op::BinInt1: return pushInteger(input_.read<uint8_t>());
            case Op::BinInt2: return pushInteger(input_.read<uint16_t>());
            case Op::Int: return pushDecimal(input_.line());  // Python 2, beyond 32 bits
            case Op::Long1: return pushLong(sized<uint8_t>());
            case Op::Long4: return pushLong(sized<uint32_t>());
            case Op::BinFloat: return pushBigEndianReal(input_.read<uint64_t>());

            case Op::ShortBinString:
            case Op::ShortBinUnicode: return push({.kind = Kind::Text, .text = sized<uint8_t>()});
            case Op::BinString:
            case Op::BinUnicode: return push({.kind = Kind::Text, .text = sized<uint32_t>()});
            case Op::BinUnicode8: return push({.kind = Kind::Text, .text = sized<uint64_t>()});
            case Op::ShortBinBytes: return push({.kind = Kind::Bytes, .text = sized<uint8_t>()});
            case Op::BinBytes: return push({.kind = Kind::Bytes, .text = sized<uint32_t>()});
            case Op::BinBytes8:
            case Op::ByteArray8: return push({.kind = Kind::Bytes, .text = sized<uint64_t>()});

            case Op::EmptyTuple: return push({.kind = Kind::Tuple});
            case Op::Tuple1: return push({.kind = Kind::Tuple, .items = popLast(1)});
            case Op::Tuple2: return push({.kind = Kind::Tuple, .items = popLast(2)});
            case Op::Tuple3: return push({.kind = Kind::Tuple, .items = popLast(3)});
            case Op::Tuple: return push({.kind = Kind::Tuple, .items = popToMark()});
            case Op::EmptyList:
            case Op::EmptySet: return push({.kind = Kind::List});
            case Op::FrozenSet: return push({.kind = Kind::List, .items = popToMark()});
            case Op::EmptyDict: return push({.kind = Kind::Dict});
            case Op::Append: return append(popLast(1));
            case Op::Appends:
            case Op::AddItems: return append(popToMark());
            case Op::SetItem: return setItems(popLast(2));
            case Op::SetItems: return setItems(popToMark());

            case Op::Global: return pushGlobalFromLines();
            case Op::StackGlobal: return pushGlobal(popLast(2));
            case Op::Reduce:
            case Op::NewObj: return pushObject(popLast(2));
            case Op::NewObjEx: return pushObject(popLast(3));  // without its keyword arguments
            case Op::Obj: return pushClassicObject(popToMark());
            case Op::Build: return setState(pop());
            case Op::BinPersId: return push({.kind = Kind::Persistent, .arguments = pop()});
            default: damaged(fmt::format("the instruction {:#04x} is not known", static_cast<unsigned>(op)));
        }
    }

    static void expectProtocol(int protocol) {
        if (protocol > 5) throw BadInput("its pickle has protocol {}, and 5 is the newest known", protocol);
    }

    template <typename Length>
    std::string_view sized() {
        return input_.take(input_.read<Length>());
    }

    /// The values above the latest mark, which are all that an instruction may take.
    size_t depth() const { return stack_.size() - (marks_.empty() ? 0 : marks_.back()); }

    PickleValue* top() const {
        if (depth() == 0) damaged("a value is missing");
        return stack_.back();
    }

    const PickleValue* pop() { return popLast(1).front(); }

    Items popLast(size_t count) {
        if (count > depth()) damaged("a value is missing");
        Items items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
        stack_.resize(stack_.size() - count);
        return items;
    }

    Items popToMark() {
        if (marks_.empty()) damaged("a mark is missing");
        Items items = popLast(depth());
        marks_.pop_back();
        return items;
    }

    void remember(size_t slot) {
        if (slot > memo_.size() + 1) damaged("its memo skips ahead");  // Python 2 counts from 1
        memo_.resize(std::max(memo_.size(), slot + 1));
        memo_[slot] = top();
    }

    void recall(size_t slot) {
        if (slot >= memo_.size() || memo_[slot] == nullptr) damaged("it refers to a value that it lacks");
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
            damaged("a number is malformed");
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
        if (call[1]->kind != Kind::Tuple) damaged("a call has no arguments");
        push({.kind = Kind::Object, .callable = call[0], .arguments = call[1]});
    }

    void pushClassicObject(const Items& call) {
        if (call.empty()) damaged("a value is missing");
        push({.kind = Kind::Tuple, .items = {call.begin() + 1, call.end()}});
        pushObject({call.front(), pop()});
    }

    /// The top value, which must be a `kind`, or an object that may act as one.
    PickleValue& receiver(Kind kind) const {
        if (top()->kind != kind && top()->kind != Kind::Object) damaged("it adds to what cannot be added to");
        return *top();
    }

    void append(const Items& items) {
        Items& list = receiver(Kind::List).items;
        list.insert(list.end(), items.begin(), items.end());
    }

    void setItems(const Items& items) {
        if (items.size() % 2 != 0) damaged("a key has no value");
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
    if (kind != Kind::Integer) damaged("expected a whole number");
    return integer;
}

std::string_view PickleValue::asText() const {
    if (kind != Kind::Text) damaged("expected text");
    return text;
}

const std::vector<const PickleValue*>& PickleValue::asSequence() const {
    if (kind != Kind::Tuple && kind != Kind::List) damaged("expected a tuple or a list");
    return items;
}

const PickleValue& PickleValue::operator[](size_t index) const {
    if (index >= asSequence().size()) damaged("a tuple is too short");
    return *items[index];
}

Pickle::Pickle(std::string_view bytes) {
    ByteReader input(bytes);
    root_ = Machine(input, values_).run();
    length_ = input.position();
}

}  // namespace reelsmith
